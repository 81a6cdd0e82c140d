"""Programs annotated with Caliper, recorded through the service."""

import pytest
from harness import program

CLIENT = program("caliper_client")
pytestmark = pytest.mark.skipif(
    not CLIENT.exists(), reason="CMake found no Caliper; add one to CMAKE_PREFIX_PATH"
)
MARKS = [("outer", 0), ("inner", 1), ("inner", 0), ("a phase", 1)]


def settings(service="pushpop", **others):
    return {"CALI_SERVICES_ENABLE": service} | {f"CALI_{k}": v for k, v in others.items()}


def shape(recording):
    return [(r["name"], r["depth"]) for r in recording.ranges()]


@pytest.mark.parametrize(
    "env",
    [settings(), settings("nvtx"), settings("nvprof"), {"CALI_CONFIG": "nvtx"}],
    ids=["pushpop", "nvtx", "nvprof", "CALI_CONFIG"],
)
def test_each_name_reaches_this_service(record, env):
    recording = record(CLIENT, "marks", env=env)
    assert shape(recording) == MARKS
    # The colours of Caliper's own service have an alpha of 0.
    assert {(r["domain"], r["color"][:3]) for r in recording.ranges()} == {("", "#FF")}
    assert recording.anomalies() == {} and recording.result.stderr == ""


def test_it_is_off_unless_enabled(record):
    assert record(CLIENT, "marks", env=settings("")).ranges() == []


@pytest.mark.parametrize(
    ("service", "prefix"), [("pushpop", "PUSHPOP"), ("nvtx", "NVTX"), ("nvprof", "NVTX")]
)
@pytest.mark.parametrize("cycle", ["true", "false"])
def test_cycle_colors(record, service, prefix, cycle):
    env = settings(service, **{f"{prefix}_CYCLE_COLORS": cycle})
    outer, inner, on_thread, _ = (r["color"] for r in record(CLIENT, "marks", env=env).ranges())
    assert inner == on_thread and (outer != inner) == (cycle == "true")


def test_an_attribute_can_have_its_own_colour(record):
    assert [r["color"] for r in record(CLIENT, "given_color", env=settings()).ranges()] == [
        "#FF123456"
    ]


def test_only_nested_attributes_trigger_by_default(record):
    assert shape(record(CLIENT, "overlap", "values", env=settings())) == [("work", 0)]


def test_trigger_attributes_get_domains_and_may_overlap(record):
    env = settings("nvtx", NVTX_BINDING_TRIGGER_ATTRIBUTES="stage,region")
    load, work = record(CLIENT, "overlap", "values", env=env).ranges()
    assert (load["domain"], work["domain"]) == ("stage", "")
    assert load["start_ns"] < work["start_ns"] < load["end_ns"] < work["end_ns"]


def test_values_of_every_type(record):
    env = settings(PUSHPOP_BINDING_TRIGGER_ATTRIBUTES="text,int,uint,double,bool,type")
    assert {r["domain"]: r["name"] for r in record(CLIENT, "values", env=env).ranges()} == {
        "text": "cut",
        "int": str(-(2**63)),
        "uint": str(2**64 - 1),
        "double": "0.25",
        "bool": "true",
        "type": "double",
    }


def test_region_filters(record):
    env = settings(
        PUSHPOP_BINDING_INCLUDE_REGIONS="regex(.*er)",
        PUSHPOP_BINDING_EXCLUDE_REGIONS="startswith(out)",
    )
    assert shape(record(CLIENT, "marks", env=env)) == [("inner", 0), ("inner", 0)]


def test_settings_can_come_from_a_file(record, tmp_path):
    (tmp_path / "caliper.config").write_text(
        "CALI_SERVICES_ENABLE=nvtx\nCALI_NVTX_BINDING_TRIGGER_ATTRIBUTES=phase\n"
    )
    assert shape(record(CLIENT, "marks", cwd=tmp_path)) == [("a phase", 0)]


def test_bad_settings_are_reported_and_lose_nothing(record):
    env = settings(PUSHPOP_CYCLE_COLORS="maybe", PUSHPOP_BINDING_INCLUDE_REGIONS="regex(a")
    recording = record(CLIENT, "marks", env=env)
    assert 'cycle_colors must be true or false, not "maybe"' in recording.result.stderr
    assert "cannot read include_regions" in recording.result.stderr
    assert shape(recording) == MARKS


def test_a_channel_started_inside_regions_logs_their_ends_once(record):
    recording = record(CLIENT, "late_channel")
    assert shape(recording) == [("late", 0)] and recording.anomalies() == {}
    assert recording.result.stderr.count("end with no begin on this thread: region") == 1


def test_the_example(record):
    rows = record(program("example_caliper"), env=settings()).rows()
    assert {name: row["count"] for name, row in rows.items()} == {
        "solve": 1,
        "steps": 1,
        "smooth": 3,
    }
