"""Every core call, the ways to name a thread, text, and mistakes in annotations."""

import json

import pytest
from harness import pushpop
from recorder.actor import ACTOR, KILLED, counts, findings, names, outline, word

CALLS = [(via, "") for via in ("A", "W", "Ex", "ExW", "registered", "registeredW")] + [
    (via, "dómain") for via in ("Ex", "ExW", "registered", "registeredW")
]


@pytest.mark.parametrize(("via", "domain"), CALLS)
def test_each_form_of_each_event(record, via, domain):
    name, where = word("分析😀"), f"domain={word(domain)}" if domain else ""
    how = f"via={via} {where}"
    # Twice, since a name's second use takes a shorter path.
    recording = record(
        ACTOR,
        f"""initialize; say_ids; repeat 2 {{
          push {name} {how} returns=0; mark {name} {how}; start {name} {how}
          pop {where} returns=0; end {where} }}""",
    )
    pid = int(recording.result.stdout.split()[0])
    events = sorted(recording.dump(), key=lambda event: event["start_ns"])
    assert [event.get("style", "mark") for event in events] == ["push_pop", "mark", "start_end"] * 2
    assert {(e["name"], e["domain"], e["pid"], e["tid"]) for e in events} == {
        ("分析😀", domain, pid, pid)
    }
    assert events[2]["start_ns"] < events[0]["end_ns"] < events[2]["end_ns"]
    assert recording.anomalies() == {}


@pytest.mark.parametrize(
    ("kind", "value"),
    [("u64", 2**64 - 1), ("i64", -(2**63)), ("f64", 0.1), ("u32", 2**32 - 1), ("i32", -7)]
    + [("f32", 1.5), ("u64", 0)],
)
def test_scalar_payloads(record, kind, value):
    event = f"x {kind}={value}"
    recording = record(ACTOR, f"repeat 2 {{ push {event}; pop; mark {event}; start {event}; end }}")
    assert [event["payload"] for event in recording.dump()] == [value] * 6


def test_colours_and_categories_belong_to_each_event(record):
    recording = record(
        ACTOR,
        """category early id=1; category wide id=2 via=W
        category other id=1 domain=d; category first id=2 domain=d
        push x category=1 color=0xFF102030; pop; push x category=2 color=0; pop
        push x via=Ex; pop; mark x category=3; mark x category=4
        mark x category=1 domain=d; start x category=2 domain=d color=0x00ABCDEF; end
        category late id=4; category renamed id=2 domain=d via=W""",
    )
    events = sorted(recording.dump(), key=lambda event: event["start_ns"])
    assert [(event.get("category"), event.get("color")) for event in events] == [
        ("early", "#FF102030"),
        ("wide", "#00000000"),
        (None, None),
        (3, None),
        ("late", None),
        ("other", None),
        ("renamed", "#00ABCDEF"),
    ]


def test_each_domain_has_its_own_stack_and_null_is_the_default_one(record):
    recording = record(
        ACTOR,
        """push a domain=NULL returns=0; push b domain=d returns=0; push c returns=1
        pop domain=NULL returns=1; pop returns=0; pop domain=d returns=0""",
    )
    assert [(r["name"], r["domain"], r["depth"]) for r in recording.ranges()] == [
        ("a", "", 0),
        ("b", "d", 0),
        ("c", "", 1),
    ]
    assert recording.anomalies() == {}


def test_a_destroyed_domain_still_works(record):
    recording = record(
        ACTOR,
        """push a domain=d via=registered; destroy domain=d; destroy domain=NULL
        push a domain=d via=registered returns=1; pop domain=d; pop domain=d""",
    )
    assert (counts(recording), recording.anomalies()) == ({"a": 2}, {})


def test_started_ranges_overlap(record):
    a, b = record(ACTOR, "start a id=0; start b id=1; end id=0; end id=1").ranges()
    assert a["start_ns"] < b["start_ns"] < a["end_ns"] < b["end_ns"]


def test_a_range_ends_on_another_thread_and_in_the_wrong_domain(record):
    recording = record(
        ACTOR, "thread { say_ids; start x domain=d i64=5 }; join; say_ids; end domain=NULL"
    )
    _, starter, _, ender = map(int, recording.result.stdout.split())
    (event,) = recording.ranges()
    assert [event[key] for key in ("domain", "tid", "end_tid", "payload")] == [
        "d",
        starter,
        ender,
        5,
    ]
    assert recording.anomalies() == {}


def test_odd_text_is_valid_in_every_output(record, tmp_path):
    recording = record(
        ACTOR,
        """push a%ffb%c3 domain=%fe; pop domain=%fe; push r%ff via=registered; pop
        push NULL; pop; push NULL via=W; pop; push NULL via=Ex; pop; push ~; pop
        push w via=W code=0xD800; pop; push w via=W code=0x110000; pop; name_thread t%ff""",
    )
    ranges = recording.ranges()
    assert names(ranges) == ["a\ufffdb\ufffd", "r\ufffd", "", "", "", "", "w\ufffd", "w\ufffd"]
    assert (ranges[0]["domain"], ranges[0]["thread_name"]) == ("\ufffd", "t\ufffd")
    for form in ("table", "csv", "json"):
        assert "a\ufffdb" in pushpop("stats", recording, "--format", form).stdout
    pushpop("export", recording, "-o", tmp_path / "trace.json")
    assert json.loads((tmp_path / "trace.json").read_text("utf-8"))


def test_names_that_differ_in_one_byte_stay_apart(record):
    texts = [
        "a" * place + "b" + "a" * (size - place - 1) for size in range(40) for place in range(size)
    ]
    script = ";".join(f"push {text}; pop" for text in texts)
    assert names(record(ACTOR, f"repeat 2 {{ {script} }}").ranges()) == texts * 2


ROUTES = [f"route={route}" for route in ("tid", "cut_pthread", "native", "posix", "kernel")] + [
    "route=tid via=W",
    "route=native via=registered domain=d",
    "route=posix via=ExW",
]


@pytest.mark.parametrize("route", ROUTES)
def test_a_thread_names_itself_before_or_after_its_events(record, route):
    recording = record(
        ACTOR,
        f"""thread {{ name_thread before {route}; mark before }}; join
        thread {{ mark after; name_thread after {route} }}; join
        thread {{ mark unnamed }}; join; mark main; name_thread main {route}""",
    )
    assert {mark["name"]: mark.get("thread_name") for mark in recording.events("mark")} == {
        "before": "before",
        "after": "after",
        "unnamed": None,
        "main": "main",
    }


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    "worker", ["volunteer; meet; meet; mark x", "volunteer; mark x; meet; meet"]
)
def test_a_thread_is_named_by_another(record, route, worker):
    # The second thread gets the same pthread_t, and must not get the name.
    recording = record(
        ACTOR,
        f"""barrier 2; thread {{ {worker} }}; meet; name_thread worker other=1 {route}; meet; join
        thread {{ mark y }}; join""",
    )
    assert [mark.get("thread_name") for mark in recording.events("mark")] == ["worker", None]


def test_the_last_nvtx_name_wins_over_the_kernels(record):
    script = "name_thread old; name_thread new; name_thread kernel route=kernel; mark x"
    assert record(ACTOR, script).events("mark")[0]["thread_name"] == "new"


def test_a_name_given_again_wins_over_another_threads(record):
    recording = record(
        ACTOR,
        """volunteer; name_thread own; thread { name_thread given other=1 }; join
        name_thread own; mark x""",
    )
    assert recording.events("mark")[0]["thread_name"] == "own"


@pytest.mark.parametrize("route", ["tid", "posix", "kernel"])
def test_a_name_outlives_a_kill(record, route):
    recording = record(ACTOR, f"name_thread pool route={route}; mark x; kill_group", **KILLED)
    assert recording.events("mark")[0]["thread_name"] == "pool"


@pytest.mark.parametrize(
    ("script", "kind", "count"),
    [
        ("pop returns=-1; pop domain=d returns=-1", "pop_without_push", 2),
        ("end raw=77; end raw=-1; end raw=0", "unknown_range_end", 2),
        ("start near; end; end", "repeated_range_end", 1),
        ("push near", "range_left_open", 1),
        ("start near", "range_left_open", 1),
        ("mark x domain=0x999; mark x domain=0x7f0000001000", "unknown_handle", 2),
        ("mark x message_type=3", "unknown_handle", 1),
        ("mark x attributes=NULL; mark x size=4; mark x size=0", "malformed_attributes", 3),
        ("mark x message_type=9; mark x payload_type=99", "malformed_attributes", 2),
    ],
)
def test_each_mistake_is_counted_with_its_thread_and_nearest_range(record, script, kind, count):
    recording = record(ACTOR, f"thread {{ say_ids; push near; pop; {script} }}")
    (found,) = findings(recording)["anomalies"]
    tid = int(recording.result.stdout.split()[1])
    assert (found["kind"], found["count"]) == (kind, count)
    assert (found["tid"], found["nearest_range"]) == (tid, "near")


def test_a_range_left_open_at_exit_is_unfinished_and_has_its_row(record):
    recording = record(ACTOR, "push open; push closed; pop; exit 0")
    assert outline(recording) == ["open unfinished", "closed"]
    row = recording.rows()["open"]
    assert (row["count"], row["unfinished"]) == (0, 1)
    assert recording.anomalies() == {"range_left_open": 1}


@pytest.mark.parametrize("via", ["A", "W", "registered"])
def test_a_long_name_is_cut_between_characters_and_counted(record, via):
    fits, long = "a" * 4096, "a" * 4095 + "é"
    recording = record(ACTOR, f"push {fits} via={via}; pop; push {word(long)} via={via}; pop")
    assert names(recording.ranges()) == [fits, "a" * 4095]
    assert recording.anomalies() == {"name_too_long": 1}


def test_pushes_past_the_depth_limit_are_dropped_with_their_pops(record):
    recording = record(
        ACTOR,
        """repeat 5000 { push deep returns=# }; repeat 4999 { pop }
        push after returns=1; pop; pop returns=0""",
    )
    assert counts(recording) == {"deep": 4096, "after": 1}
    assert recording.ranges()[-1]["depth"] == 1
    assert recording.anomalies() == {"stack_too_deep": 904}


def test_starts_past_the_limit_are_dropped_and_counted(record):
    recording = record(ACTOR, "repeat 262150 { start open }; end; kill_group", **KILLED)
    stats = recording.stats()
    assert [row["unfinished"] for row in stats["rows"]] == [262144]
    assert [(a["kind"], a["count"]) for a in stats["anomalies"]] == [("too_many_open_ranges", 6)]


def test_domains_past_the_limit_share_one(record):
    recording = record(ACTOR, "repeat 16400 { mark x domain=d# }")
    domains = [mark["domain"] for mark in recording.events("mark")]
    assert domains == [f"d{n}" for n in range(16382)] + ["(too many domains)"] * 18
    assert recording.anomalies() == {"too_many_definitions": 18}
