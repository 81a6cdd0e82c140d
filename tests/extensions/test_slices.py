"""A slice also reads earlier blocks that have deferred events, and skips those in between."""

import struct

import pytest

pytestmark = pytest.mark.sanitize


def ranges_around_a_deferred_event(c, pushed_in_a_pause):
    def fill_blocks():
        for number in range(100):
            c.MarkA(f"{number:4000}")

    layout = c.schema(c.entry("at", c.INT64, c.INSTANT), c.entry("name", c.STRING, c.MESSAGE, 8))
    if not pushed_in_a_pause:
        c.RangePushA("window")
    c.RangePushA("outer")
    c.RangePushA("inner")
    if pushed_in_a_pause:
        c.RangeStartA("window")
    c.EventSubmit(0, *c.blobs((layout, struct.pack("q8s", c.TimestampGet(), b"late"))))
    fill_blocks()
    c.RangePop()
    fill_blocks()
    c.MarkA("here")
    c.RangePop()


@pytest.mark.parametrize("pushed_in_a_pause", [False, True])
def test_a_range_that_ended_in_a_skipped_block_is_not_in_the_slice(play, pushed_in_a_pause):
    recording = play(
        ranges_around_a_deferred_event, pushed_in_a_pause, options=["--capture", "window"]
    )
    [time] = [mark["start_ns"] for mark in recording.events("mark") if mark["name"] == "here"]
    [outer] = [each for each in recording.ranges() if each["name"] == "outer"]
    found = {each["name"]: each for each in recording.ranges("--from", time)}
    assert set(found) == {"window", "outer"}
    assert (found["outer"]["start_ns"], found["outer"]["end_ns"]) == (time, outer["end_ns"])
    assert set(recording.rows("--from", time)) == {"window", "outer"}
