"""From a real NVTX program to each output."""

from collections import Counter

import pytest
from harness import program, pushpop

STEPS = 6000  # Enough for several blocks, which `epoch` spans.


@pytest.fixture
def recording(record):
    return record(program("timeline_client"), STEPS, status=128 + 9)


def test_the_timeline_has_every_event_of_the_dump(timeline, recording):
    events = [line for line in recording.dump() if line["type"] in ("range", "mark")]
    result = timeline.of_recording(recording)
    assert Counter(
        (each.domain, each.name, each.start, each.end) for each in result.slices
    ) == Counter(
        (line["domain"], line["name"], line["start_ns"], line.get("end_ns", line["start_ns"]))
        for line in events
    )
    assert sum(each.name == "step" for each in result.slices) == STEPS + 100

    assert result["epoch"].args == {"category": "compute", "color": "#00C0FFEE", "payload": 0.5}
    assert result.threads[result["request"].args["end_tid"]] == "worker"
    assert result["hung"].args == {"unfinished": True}
    assert result["bad \ufffd byte"].pid == result["hung"].pid != result["epoch"].pid


def test_a_slice_flags_what_it_cuts(timeline, recording):
    steps = recording.ranges("--include", "step")
    start, end = steps[3000]["start_ns"], steps[3010]["end_ns"]
    epoch = timeline.of_recording(recording, "--from", start, "--to", end)["epoch"]
    assert (epoch.start, epoch.end, epoch.args["clipped"]) == (start, end, True)


def test_the_dump_has_the_attributes(recording):
    lines = {line["name"]: line for line in recording.dump("--exclude", "step")}
    epoch, request = lines["epoch"], lines["request"]
    assert (epoch["category"], epoch["color"], epoch["payload"]) == ("compute", "#00C0FFEE", 0.5)
    assert (epoch["style"], epoch["depth"], request["style"]) == ("push_pop", 0, "start_end")
    assert request["tid"] == epoch["tid"] == lines["hung"]["pid"] != request["end_tid"]
    assert lines["hung"]["unfinished"] is True


def test_folded_stacks_add_up_to_the_summary(recording):
    text = pushpop("export", recording, "-o", "-", "--format", "folded").stdout
    times = {path: int(time) for path, time in (line.rsplit(" ", 1) for line in text.splitlines())}
    in_steps = sum(time for path, time in times.items() if path.endswith("step"))
    assert in_steps == recording.rows()["step"]["self_ns"]
    assert times["hung;[unfinished]"] > 0
