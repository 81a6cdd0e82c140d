"""What regions.hpp puts in a recording, and what it costs."""

import bisect
import json
import random
import sys

import pytest
from harness import program, run

SCENES = program("regions_scenes")
NOT_BEGUN = "end with no begin on this thread"
OUT_OF_ORDER = "end before that of a region nested in it"
NO_ROOM = "no room to begin another attribute"


@pytest.fixture
def play(record):
    """Runs a script. Gives each range's domain and the line that closed it, and the statuses."""

    def play(lines):
        recording = record(SCENES, "script", input="\n".join(lines))
        assert recording.anomalies() == {}
        ticks = [m["start_ns"] for m in recording.events("mark") if m["name"] == "line"]
        closed = {
            r["name"]: (r["domain"], bisect.bisect_left(ticks, r["end_ns"]))
            for r in recording.ranges()
        }
        return closed, recording.result.stdout.splitlines()

    return play


def test_nested_attributes_share_a_stack_and_others_overlap(record):
    script = "begin n1 a begin phase b begin n2 c begin step d end phase end n2 end n1 end step"
    a, b, c, d = record(SCENES, "script", input=script).ranges()
    assert [(r["domain"], r["depth"]) for r in (a, b, c, d)] == [
        ("", 0),
        ("phase", 0),
        ("", 1),
        ("step", 0),
    ]
    assert b["end_ns"] < c["end_ns"] < a["end_ns"] < d["end_ns"]


def test_values_are_strings_numbers_and_booleans(record):
    ranges = record(SCENES, "values").ranges()
    assert {r["domain"] for r in ranges} == {"values"}
    assert [(r["name"], r.get("payload")) for r in ranges] == [
        *((text, None) for text in ("literal", "ab", "string", "view")),
        *((str(number), number) for number in (-(2**63), 2**64 - 1, 65, 0.1, 0.25, -1, -7)),
        ("true", 1),
        ("false", 0),
    ]


def test_128_bit_values_are_named_in_full(record):
    names = [r["name"] for r in record(SCENES, "wide_values").ranges()]
    assert names == [str(-(2**127)), str(2**128 - 1), "0"]


def test_colours_are_opaque_and_the_same_in_every_run_thread_and_order(record):
    colors = {}
    for scenes in (["colors"], ["values", "colors"]):
        for r in record(SCENES, *scenes).ranges():
            assert r["color"].startswith("#FF")
            domain = colors.setdefault(r["domain"], {})
            assert domain.setdefault(r["name"], r["color"]) == r["color"]
    assert len(set(colors["by value"].values())) == 16
    assert len(set(colors["by attribute"].values())) == 1
    assert set(colors["given"].values()) == {"#FF123456"}


def test_an_end_with_no_begin_is_reported_and_pops_nothing_else(record):
    recording = record(SCENES, "foreign_ranges")
    assert recording.result.stdout.splitlines() == [NOT_BEGUN] * 3
    *reports, inside = recording.events("mark")
    assert [mark["name"] for mark in reports] == [f"{NOT_BEGUN}: nested"] * 3
    foreign, mine = recording.ranges()
    assert foreign["end_ns"] > inside["start_ns"] and mine["end_ns"] > reports[1]["start_ns"]
    assert recording.anomalies() == {}


def test_statuses_do_not_depend_on_a_tool():
    assert run(SCENES, "foreign_ranges").stdout.splitlines() == [NOT_BEGUN] * 3


def test_an_end_out_of_order_waits_for_the_regions_above_it(play):
    closed, statuses = play(["begin n1 a", "begin n2 b", "end n1", "end n1", "end n2"])
    assert closed == {"a": ("", 4), "b": ("", 4)}
    assert statuses == [OUT_OF_ORDER, NOT_BEGUN]


def test_depth_has_no_limit(play):
    levels = range(1500)
    begins = [f"begin n{level % 2} {level}" for level in levels]
    closed, statuses = play(begins + [f"end n{level % 2}" for level in reversed(levels)])
    assert closed == {str(level): ("", 2999 - level) for level in levels}
    assert statuses == []


def test_one_open_attribute_too_many_is_refused(play):
    begins = [f"begin a{i} {i}" for i in range(65)]
    ends = [f"end a{i}" for i in range(65)]
    closed, statuses = play([*begins, *ends, "begin a64 later", "end a64"])
    assert closed == {str(i): (f"a{i}", 65 + i) for i in range(64)} | {"later": ("a64", 131)}
    assert statuses == [NO_ROOM, NOT_BEGUN]


def test_random_scripts_match_a_model(play):
    chance = random.Random(1)
    attributes = ["n1", "n2", "n3", "a", "b"]
    steps = [(chance.random() < 0.45, chance.choice(attributes)) for _ in range(2000)]
    steps += [(False, attribute) for attribute in attributes for _ in range(50)]
    stacks, expected, statuses = {"": [], "a": [], "b": []}, {}, []
    for line, (begins, attribute) in enumerate(steps):
        domain = "" if attribute[0] == "n" else attribute
        stack = stacks[domain]
        own = [region for region in stack if region["open"] == attribute]
        if begins:
            stack.append({"open": attribute, "name": str(line)})
        elif not own:
            statuses.append(NOT_BEGUN)
        else:
            own[-1]["open"] = None
            if stack[-1]["open"]:
                statuses.append(OUT_OF_ORDER)
            while stack and not stack[-1]["open"]:
                expected[stack.pop()["name"]] = (domain, line)
    lines = [f"begin {a} {i}" if begins else f"end {a}" for i, (begins, a) in enumerate(steps)]
    assert play(lines) == (expected, statuses)


def test_threads_that_meet_new_attributes_at_once_agree_on_them(record):
    recording = record(SCENES, "racing_threads")
    assert recording.result.stdout == ""
    counts = {row["domain"]: row["count"] for row in recording.stats()["rows"]}
    assert counts == {str(i): 3 for i in range(200)}


def test_one_library_can_end_what_another_began(record):
    script = (
        "import ctypes, sys\n"
        "first, second = (ctypes.CDLL(path, ctypes.RTLD_GLOBAL) for path in sys.argv[1:])\n"
        "print(first.plugin_begin(), second.plugin_end(), first.plugin_end())"
    )
    plugins = [program("libregions_plugin.so"), program("libregions_plugin_twin.so")]
    recording = record(sys.executable, "-c", script, *plugins)
    assert recording.result.stdout == "0 0 1\n"
    assert recording.rows()["across"]["count"] == 1


def test_a_disabled_library_neither_holds_nor_pops_the_regions_of_others(record):
    script = (
        "import ctypes, sys\n"
        "on, off = (ctypes.CDLL(path, ctypes.RTLD_GLOBAL) for path in sys.argv[1:])\n"
        "for first, second in (on, off), (off, on):\n"
        "    print(first.nested_begin(), second.nested_begin(),\n"
        "          first.nested_end(), second.nested_end())"
    )
    plugins = [program("libregions_plugin.so"), program("libregions_plugin_disabled.so")]
    recording = record(sys.executable, "-c", script, *plugins)
    assert recording.result.stdout == "0 0 0 0\n" * 2
    assert [r["depth"] for r in recording.ranges()] == [0, 0]
    assert recording.anomalies() == {}


def test_no_lock_and_no_allocation_after_the_first_use():
    costs = json.loads(run(program("regions_costs")).stdout)
    assert costs == {"first_use": 2, "allocations": 0, "locks": 0, "pushes": 200_001}


def test_the_example(record):
    recording = record(program("example_regions"))
    assert recording.result.stderr == ""
    assert {name: (row["domain"], row["count"]) for name, row in recording.rows().items()} == {
        "warm-up": ("phase", 1),
        "solve": ("", 1),
        "smooth": ("", 4),
        **{str(i): ("iteration", 1) for i in range(4)},
    }
