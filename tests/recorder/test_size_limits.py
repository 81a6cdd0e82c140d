"""--ring and --max-size."""

import struct

import pytest
from recorder.actor import ACTOR, KILLED, counts, flags, names, pairs, size_of, stacks

COUNT = 40_000


def page_size_of(recording):
    [live] = recording.path.glob("*.live")
    return struct.unpack_from("I", live.read_bytes(), 116)[0]


def limited_size(recording):
    """What a limit covers: the process's files, less what large pages add to its live file."""
    [live], [launch] = recording.path.glob("*.live"), recording.path.glob("*.launch")
    page_size = page_size_of(recording)
    padding = live.stat().st_size // page_size * (page_size - 4096)
    return size_of(recording) - launch.stat().st_size - padding


@pytest.mark.parametrize(("ending", "options"), [("", {}), ("kill_group", KILLED)])
def test_a_ring_keeps_the_newest_events_and_all_that_is_open(record, ending, options):
    recording = record(
        ACTOR,
        f"""name_thread main; category named id=1; register kept via=registered; mark oldest
        barrier 2; thread {{ push idle; meet; hang }}; meet
        push outer u64=7 category=1; start async f64=0.5; {pairs(COUNT)}; mark kept via=registered
        {ending}; exit 0""",
        options=["--ring", "256K"],
        **options,
    )
    assert limited_size(recording) <= 272 << 10
    idle, outer, started, *ranges = recording.ranges()
    assert 8000 < len(ranges) < COUNT / 2
    assert [r["payload"] for r in ranges] == list(range(COUNT - len(ranges), COUNT))
    assert all("unfinished" in flags(r) for r in (idle, outer, started))
    assert (outer["payload"], outer["category"], outer["thread_name"]) == (7, "named", "main")
    assert (started["payload"], names(recording.events("mark"))) == (0.5, ["kept"])
    assert set(recording.anomalies()) - {"range_left_open"} == {"ring_overwritten"}
    found = stacks(recording)
    assert [names(thread["open"]) for thread in found["threads"]] == [["outer"], ["idle"]]
    assert found["threads"][0]["open"][0]["start_ns"] == outer["start_ns"]
    assert names(found["start_end"]) == ["async"]


def test_a_ring_that_never_wraps_loses_nothing(record):
    recording = record(ACTOR, pairs(5000), options=["--ring", "4M"])
    assert (counts(recording), recording.anomalies()) == ({"range": 5000}, {})


def test_busy_threads_stay_within_a_ring(record):
    filler = "_" * 2000
    script = f"""barrier 9; repeat 8 {{ thread {{ repeat 400 {{ mark {filler}# }}; meet; hang }} }}
        meet; kill_group"""
    recording = record(ACTOR, script, options=["--ring", "4M"], **KILLED)
    assert limited_size(recording) <= 4 << 20
    assert set(recording.anomalies()) == {"ring_overwritten"}


@pytest.mark.parametrize(("threads_end", "ending"), [("meet", "meet; join"), ("hang", "exit 0")])
def test_the_old_events_of_idle_threads_push_no_newer_ones_out(record, threads_end, ending):
    script = f"""barrier 41; repeat 40 {{ thread {{ {pairs(600, "old")}; meet; {threads_end} }} }}
        meet; {pairs(COUNT)}; {ending}"""
    recording = record(ACTOR, script, options=["--ring", "256K"])
    kept = [r["payload"] for r in recording.ranges("--include", "range")]
    assert len(kept) > (8000 if page_size_of(recording) == 4096 else 5000)
    assert kept == list(range(COUNT - len(kept), COUNT))
    assert set(recording.anomalies()) == {"ring_overwritten"}


def test_short_threads_stay_within_a_ring(record):
    script = """repeat 50 { repeat 50 { thread { push task; pop } }; join }
        thread { name_thread last; mark x }"""
    recording = record(ACTOR, script, options=["--ring", "256K"])
    assert recording.events("mark")[0]["thread_name"] == "last"
    assert 0 < counts(recording)["task"] < 2500
    assert next(recording.path.glob("*.events")).stat().st_size <= 256 << 10


@pytest.mark.parametrize(("ending", "options"), [("", {}), ("kill_group", KILLED)])
def test_max_size_keeps_the_oldest_events_and_counts_the_rest(record, ending, options):
    script = f"{pairs(COUNT)}; push last; {ending}"
    recording = record(ACTOR, script, options=["--max-size", "256K"], **options)
    assert size_of(recording) <= 256 << 10 < 1.1 * size_of(recording) + page_size_of(recording)
    ranges = recording.ranges()
    assert [r["payload"] for r in ranges] == list(range(len(ranges)))
    assert len(ranges) > (8000 if page_size_of(recording) == 4096 else 2500)
    calls = sum(1 if flags(r) else 2 for r in ranges)
    assert recording.anomalies() == {"size_limit_reached": 2 * COUNT + 1 - calls}
    (message,) = recording.result.stderr.splitlines()
    assert "--max-size" in message
    assert names(stacks(recording)["threads"][0]["open"]) == ["last"]


@pytest.mark.parametrize("afterwards", ["", pairs(COUNT, "late")])
def test_max_size_keeps_what_every_thread_did_before_it(record, afterwards):
    script = f"""barrier 2; thread {{ {pairs(100, "early")}; meet; meet; {afterwards} }}
        meet; {pairs(2 * COUNT)}; meet; join"""
    recording = record(ACTOR, script, options=["--max-size", "1M"])
    assert limited_size(recording) <= 1 << 20
    assert counts(recording)["early"] == 100
    calls = sum(1 if flags(r) else 2 for r in recording.ranges())
    made = 2 * (100 + 2 * COUNT + (COUNT if afterwards else 0))
    assert recording.anomalies() == {"size_limit_reached": made - calls}


def test_neither_many_threads_nor_late_ones_cost_an_event_from_before_max_size(record):
    early = f"repeat 100 {{ thread {{ {pairs(600, 'early')}; meet; meet }} }}"
    late = "thread { repeat 8 { thread { mark late } } }"
    script = f"barrier 101; {early}; meet; {pairs(10 * COUNT)}; {late}; meet; join"
    recording = record(ACTOR, script, options=["--max-size", "8M"])
    assert counts(recording)["early"] == 100 * 600
    assert set(recording.anomalies()) == {"size_limit_reached"}


@pytest.mark.parametrize("leak", ["repeat 500000 { push leak }", "repeat 700000 { start leak }"])
def test_calls_past_the_limits_on_open_ranges_take_no_room(record, leak):
    script = f"thread {{ {pairs(1000)} }}; join; {leak}"
    recording = record(ACTOR, script, options=["--ring", "1M"])
    assert counts(recording, "--include", "range") == {"range": 1000}


def test_busy_threads_stay_within_max_size(record):
    script = f"barrier 12; repeat 12 {{ thread {{ mark first; meet; {pairs(COUNT)} }} }}"
    recording = record(ACTOR, script, options=["--max-size", "1M"])
    assert limited_size(recording) <= 1 << 20
    assert len(recording.events("mark")) == 12
