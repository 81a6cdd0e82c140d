"""Recorded times against the program's own CLOCK_MONOTONIC."""

import pytest
from recorder.actor import ACTOR, KILLED

# The error of the conversion from ticks, which is measured over tens of microseconds at first.
TOLERANCE_NS = 2000
TIMED_MARK = "say_time; mark x; say_time"


def check_times(recording, times):
    """Each lies between the program's readings around it, for one and the same origin."""
    readings = [int(line) for line in recording.result.stdout.split()]
    earliest = max(before - time for before, time in zip(readings[::2], times, strict=True))
    latest = min(after - time for after, time in zip(readings[1::2], times, strict=True))
    assert earliest <= latest + TOLERANCE_NS


def mark_times(recording):
    return [mark["start_ns"] for mark in recording.events("mark")]


@pytest.fixture(params=["auto", "monotonic"])
def clock(request):
    return ["--clock", request.param]


def test_ranges_of_many_lengths(record, clock):
    script = "".join(
        f"say_time; push x; say_time; sleep {ms}; say_time; pop; say_time;"
        f"say_time; start x; say_time; sleep {ms}; say_time; end; say_time;"
        for ms in (0, 0, 1, 7, 60, 0, 500, 0)
    )
    recording = record(ACTOR, script, options=clock)
    check_times(recording, [r[key] for r in recording.ranges() for key in ("start_ns", "end_ns")])


def test_a_process_killed_after_two_milliseconds(record, clock):
    script = f"repeat 3 {{ {TIMED_MARK} }}; sleep 2; repeat 3 {{ {TIMED_MARK} }}; kill_group"
    recording = record(ACTOR, script, options=clock, **KILLED)
    check_times(recording, mark_times(recording))


def test_threads_and_processes_share_one_axis(record, clock):
    marks = f"repeat 3 {{ {TIMED_MARK} }}"
    script = f"{marks}; sleep 20; fork {{ {marks} }}; thread {{ {marks} }}; join; {marks}"
    recording = record(ACTOR, script, options=clock)
    check_times(recording, mark_times(recording))


def test_time_starts_when_record_does(record):
    assert 50e6 < mark_times(record(ACTOR, "sleep 50; mark x"))[0] < 60e9
