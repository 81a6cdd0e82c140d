"""Deferred events land at their true times, whatever clock they were taken on."""

import struct
import time

import pytest

pytestmark = pytest.mark.sanitize


def timed_by(c, case):
    """Takes two readings, each between two marks, and submits them as a range much later."""

    def now():
        return c.TimestampGet()

    def slow():
        return now() // 10 - 10**6

    clock, read = c.time_domain(), slow
    if case == "tool":
        clock, read = 1, now
    elif case == "unstated":
        clock, read = 0, now
    elif case == "realtime":
        clock, read = 12, time.time_ns
    elif case == "tsc":
        clock, read = 10, c.processor_counter
    elif case == "raw":
        clock, read = c.time_domain(15), lambda: time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)
    elif case == "epoch":
        clock, read = c.time_domain(rate=10**8, start=3), lambda: time.time_ns() // 10
    elif case == "points":
        c.TimeSyncPoint(0, clock, 1, -(10**6), 0)
        c.TimeSyncPoint(0, 14, clock, 10**7, 0)
    elif case == "rate":
        clock = c.time_domain(rate=10**8)
        c.TimeSyncPoint(0, clock, 1, 0, 10**7)
    elif case == "factor":
        c.TimestampConversionFactor(0, clock, 1, 10.0, 0, 10**7)
    elif case == "chain":
        c.TimeSyncPointTable(0, clock, 80, struct.pack("4q", 0, 0, 100, 500), 2)
        c.TimestampConversionFactor(0, 1, 80, 0.5, 10**7, 0)
    elif case == "timer":
        c.TimerSource(0, clock, 0, c.function_address("test_timer"))
        read = c.timer
    elif case == "timer with data":
        c.TimerSourceWithData(0, clock, 1, c.function_address("test_timer_with_origin"), 10**12)
        read = lambda: c.timer(10**12)  # noqa: E731

    semantics = c.time_semantics(clock) if clock else None
    layout = c.schema(
        c.entry("begin", c.INT64, c.BEGIN, semantics=semantics),
        c.entry("end", c.INT64, c.END, semantics=semantics),
        c.entry("name", c.STRING, c.MESSAGE, 8),
    )
    readings = []
    for _ in range(2):
        c.MarkA("before")
        readings.append(read())
        c.MarkA("after")
        time.sleep(0.005)
    c.EventSubmit(0, *c.blobs((layout, struct.pack("qq8s", *readings, b"late"))))


@pytest.mark.parametrize(
    "case",
    ["tool", "unstated", "realtime", "raw", "epoch", "points", "rate", "factor", "chain"]
    + ["tsc", "timer", "timer with data"],
)
def test_a_submitted_range_lies_where_its_readings_were_taken(play, case):
    recording = play(timed_by, case)
    [late] = recording.ranges()
    marks = [mark["start_ns"] for mark in recording.events("mark")]
    slack = 20_000
    assert (late["name"], late["deferred"], late.get("payload")) == ("late", True, None)
    assert marks[0] - slack <= late["start_ns"] <= marks[1] + slack
    assert marks[2] - slack <= late["end_ns"] <= marks[3] + slack
    assert recording.anomalies() == {}


def test_an_unrelated_clock_is_flagged_and_the_event_is_kept(play):
    recording = play(timed_by, "unrelated")
    assert recording.anomalies() == {"unknown_time_domain": 1}
    assert recording.rows()["late"]["count"] == 0


def test_half_a_range_and_a_backward_range_are_flagged_and_kept(play):
    def scenario(c):
        begin, end = c.entry("begin", c.INT64, c.BEGIN), c.entry("end", c.INT64, c.END)
        now = c.TimestampGet()
        c.submit_batch(c.schema(begin), struct.pack("q", now))
        c.submit_batch(c.schema(begin, end), struct.pack("qq", now, now - 1))

    recording = play(scenario)
    assert recording.anomalies() == {"payload_declined": 1, "malformed_attributes": 1}
    assert len(recording.events("mark")) == 1
    assert [line["clipped"] for line in recording.ranges()] == [True]


def test_sync_points_are_joined_by_straight_lines(play):
    def scenario(c):
        clock, now = c.time_domain(), c.TimestampGet()
        points = struct.pack("6q", 0, now, 20, now + 40_000, 10, now + 10_000)
        c.TimeSyncPointTable(0, clock, 1, points, 3)
        layout = c.schema(c.entry("at", c.INT64, c.INSTANT, semantics=c.time_semantics(clock)))
        c.submit_batch(layout, struct.pack("4q", 15, 0, 5, 30))

    times = [mark["start_ns"] for mark in play(scenario).events("mark")]
    assert [t - times[0] for t in times] == pytest.approx([0, 5_000, 25_000, 60_000], abs=2)


def test_a_batch_keeps_its_scope_and_its_flexible_data(play):
    def scenario(c):
        layout = c.schema(
            c.entry("begin", c.INT64, c.BEGIN),
            c.entry("end", c.INT64, c.END),
            c.entry("name", c.STRING, c.MESSAGE | c.POINTER),
            c.entry("index", c.INT32),
        )
        names, now = c.address(b"even\0odd\0"), c.TimestampGet()
        events = [c.pack("qqPi", now + i, now + i + 50, names + i % 2 * 5, i) for i in range(5000)]
        c.submit_batch(layout, b"".join(events), c.scope("nic"), flexible=(names, 9))

    recording = play(scenario)
    rows = recording.rows()
    assert (rows["even"]["count"], rows["odd"]["count"]) == (2500, 2500)
    assert rows["odd"]["median_ns"] == pytest.approx(50, abs=1)
    found = sorted((line["payload"] for line in recording.ranges()), key=lambda p: p["index"])
    assert found == [{"index": index, "scope": "nic"} for index in range(5000)]


def test_a_slice_of_time_finds_events_that_were_submitted_after_it(play):
    def scenario(c):
        layout = c.schema(c.entry("at", c.INT64, c.INSTANT), c.entry("n", c.STRING, c.MESSAGE, 8))
        early = c.TimestampGet()
        c.MarkA("cut")
        time.sleep(0.005)
        for _ in range(20_000):
            c.MarkA("filler")
        c.EventSubmit(0, *c.blobs((layout, struct.pack("q8s", early, b"early"))))

    recording = play(scenario)
    cut = next(mark for mark in recording.events("mark") if mark["name"] == "cut")
    marks = recording.events("mark", "--to", f"{cut['start_ns'] + 1_000_000}ns")
    assert {mark["name"] for mark in marks} == {"early", "cut"}


def test_a_submitted_event_with_no_name_is_filtered_by_its_domain(play):
    def scenario(c):
        for name in ("kept", "dropped"):
            domain = c.DomainCreateA(name)
            layout = c.schema(c.entry("at", c.INT64, c.INSTANT), domain=domain)
            c.submit_batch(layout, struct.pack("q", c.TimestampGet()), domain=domain)

    recording = play(scenario, options=["--exclude-domain", "dropped"])
    assert [mark["domain"] for mark in recording.events("mark")] == ["kept"]
