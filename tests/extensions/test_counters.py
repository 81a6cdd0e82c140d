"""Counters: single samples, groups and batches, and their semantics."""

import struct
import threading

import pytest

pytestmark = pytest.mark.sanitize


def series(recording):
    values = {}
    for sample in recording.events("counter"):
        values.setdefault(sample["name"], []).append(sample["value"])
    return values


def test_single_samples_and_samples_with_no_value(play):
    def scenario(c):
        depth = c.counter("depth", counter_id=c.FIRST_STATIC_ID)
        assert depth == c.FIRST_STATIC_ID
        c.CounterSampleInt64(0, depth, -(2**62) - 1)
        for reason in (1, 2, 0):
            c.CounterSampleNoValue(0, depth, reason)
        c.CounterSampleFloat64(0, c.counter("loss", c.DOUBLE), 0.25)
        c.CounterSample(0, c.counter("small", c.UINT16), struct.pack("H", 65535), 2)

    recording = play(scenario)
    assert series(recording) == {
        "depth": [-(2**62) - 1, -(2**62) - 1, None, 0],
        "loss": [0.25],
        "small": [65535],
    }
    row = recording.rows("-r", "counters")["depth"]
    keys = ("count", "unavailable", "min", "max", "last")
    assert [row[key] for key in keys] == [3, 1, -(2**62) - 1, 0, 0]
    assert recording.anomalies() == {}


def test_units_scale_deltas_and_normalising(play):
    def scenario(c):
        power = c.counter("power", semantics=c.counter_semantics(unit="W", scale=(1, 1000)))
        c.CounterSampleInt64(0, power, 1500)
        sent = c.counter("sent", semantics=c.counter_semantics(c.DELTA, "bytes", (1024, 1)))
        for delta in (3, -1):
            c.CounterSampleInt64(0, sent, delta)
        for reason in (0, 1, 2):
            c.CounterSampleNoValue(0, sent, reason)
        c.CounterSampleInt64(0, sent, 1)
        load = c.counter("load", c.UINT8, c.counter_semantics(c.NORMALIZE))
        c.CounterSample(0, load, bytes([51]), 1)

    recording = play(scenario)
    assert series(recording) == {
        "power": [1.5],
        "sent": [3072, 2048, 2048, 2048, None, 3072],
        "load": [0.2],
    }
    assert recording.rows("-r", "counters")["power"]["unit"] == "W"


def test_a_group_has_a_series_for_each_number(play):
    def scenario(c):
        inner = c.schema(c.entry("in", c.FLOAT), c.entry("out", c.FLOAT))
        layout = c.schema(
            c.entry("at", c.INT64, c.TIMESTAMP),
            c.entry("packets", c.UINT32, semantics=c.counter_semantics(c.DELTA, "packets")),
            c.entry("lanes", c.UINT8, c.FIXED, 2),
            c.entry("rate", inner),
        )
        nic = c.counter("nic", layout, c.counter_semantics(unit="B/s"), c.scope("eth0"))
        now = c.TimestampGet()
        samples = [struct.pack("qI2B2f", now - 900 + i, 10, i, 9, 0.5, i) for i in range(3)]
        c.counter_batch(nic, b"".join(samples[:2]))
        c.CounterSample(0, nic, samples[2], 24)

    recording = play(scenario)
    assert series(recording) == {
        "nic.packets": [10, 20, 30],
        "nic.lanes[0]": [0, 1, 2],
        "nic.lanes[1]": [9, 9, 9],
        "nic.rate.in": [0.5, 0.5, 0.5],
        "nic.rate.out": [0, 1, 2],
    }
    rows = recording.rows("-r", "counters")
    assert [rows[name]["unit"] for name in ("nic.packets", "nic.rate.in")] == ["packets", "B/s"]
    assert rows["nic.packets"]["scope"] == "eth0"


def test_batches_with_each_kind_of_timestamps(play):
    def scenario(c):
        now, values = c.TimestampGet(), struct.pack("3q", 1, 2, 4)
        delta = c.counter_semantics(c.DELTA)
        c.counter_batch(c.counter("each"), values, [now, now + 100, now + 300])
        c.counter_batch(c.counter("begin"), values, [now, 100], flags=1 << 32)
        c.counter_batch(c.counter("end"), values, [now + 1000, 100], flags=2 << 32)
        unsorted = c.counter("unsorted", semantics=delta)
        c.counter_batch(unsorted, values, [now + 200, now, now + 100], flags=6)

    samples = play(scenario).events("counter")
    found = {}
    for sample in samples:
        tenth = round((sample["start_ns"] - samples[0]["start_ns"]) / 100)
        found.setdefault(sample["name"], []).append((tenth, sample["value"]))
    assert found == {
        "each": [(0, 1), (1, 2), (3, 4)],
        "begin": [(0, 1), (1, 2), (2, 4)],
        "end": [(8, 1), (9, 2), (10, 4)],
        "unsorted": [(0, 2), (1, 6), (2, 7)],
    }


def test_a_total_stays_true_when_a_ring_drops_its_start(play):
    def scenario(c):
        total, count = c.counter("total", semantics=c.counter_semantics(c.DELTA)), 300_000
        c.counter_batch(total, struct.pack("q", 2) * count, [c.TimestampGet(), 1], flags=1 << 32)

    row = play(scenario, options=["--ring", "2MB"]).rows("-r", "counters")["total"]
    assert row["count"] < 300_000
    assert row["last"] == 600_000


def test_a_counter_in_thread_scope_is_one_series_for_each_thread(play):
    def scenario(c):
        done = c.counter("done", semantics=c.counter_semantics(c.DELTA), scope=22)
        c.CounterSampleInt64(0, done, 1)
        thread = threading.Thread(target=c.CounterSampleInt64, args=(0, done, 10))
        thread.start()
        thread.join()
        c.CounterSampleInt64(0, done, 1)
        return {f"thread {threading.get_native_id()}": 2, f"thread {thread.native_id}": 10}

    recording = play(scenario)
    rows = recording.stats("-r", "counters")["rows"]
    assert {row["scope"]: row["last"] for row in rows} == recording.returned


def test_mistakes_are_counted(play):
    def scenario(c):
        c.CounterSampleInt64(0, 12345, 1)
        c.counter("no layout", c.FIRST_STATIC_ID)
        pair = c.counter("pair", c.schema(c.entry("a", c.INT32), c.entry("b", c.INT32)))
        c.CounterSample(0, pair, struct.pack("i", 1), 4)
        c.counter_batch(c.counter("few times"), struct.pack("2q", 5, 6), [c.TimestampGet()])
        lost = c.counter("lost", semantics=c.time_semantics(80))
        c.counter_batch(lost, struct.pack("q", 8), [1])

    recording = play(scenario)
    assert series(recording) == {"pair.a": [1], "few times": [5], "lost": [8]}
    assert recording.anomalies() == {
        "unknown_handle": 1,
        "bad_schema": 1,
        "short_payload": 2,
        "unknown_time_domain": 1,
    }


def test_counters_that_differ_only_in_their_description_stay_apart(play):
    def scenario(c):
        for about, delta in [("disk 0", 1), ("disk 1", 100), ("disk 0", 2)]:
            counter = c.counter("read", semantics=c.counter_semantics(c.DELTA), about=about)
            c.CounterSampleInt64(0, counter, delta)

    recording = play(scenario)
    assert series(recording) == {"read": [1, 100, 3]}
    assert sorted(row["last"] for row in recording.stats("-r", "counters")["rows"]) == [3, 100]
