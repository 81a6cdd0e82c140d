"""Heaps and regions: bytes in use, the peak, and what was never released."""

import pytest

pytestmark = pytest.mark.sanitize


def totals(recording, *options):
    keys = ("peak_bytes", "unreleased_bytes", "unreleased_regions")
    rows = recording.rows("-r", "memory", *options)
    return {name: tuple(row[key] for key in keys) for name, row in rows.items()}


def unreleased(recording):
    rows = recording.stats("-r", "unreleased")["rows"]
    return [(row["heap"], int(row["address"], 16), row["size_bytes"], row["name"]) for row in rows]


def test_bytes_in_use_the_peak_and_the_leaks(play):
    def scenario(c):
        pool = c.heap("pool", 0x1000, 4096)
        first, _, _ = c.allocate(pool, (0x1000, 100), (0x1100, 200), (0x1200, 50))
        c.resize((0x1200, 700))
        c.name_region(0x1200, "weights")
        c.release(first, by_handle=True)
        c.release(0x1100)
        c.allocate(0, (0x9000, 8))

    recording = play(scenario)
    in_use = [line["bytes_in_use"] for line in recording.events("memory") if line["heap"] == "pool"]
    assert in_use == [0, 100, 300, 350, 1000, 1000, 900, 700]
    assert totals(recording) == {"pool": (1000, 700, 1), "process": (8, 8, 1)}
    assert unreleased(recording) == [("pool", 0x1200, 700, "weights"), ("process", 0x9000, 8, "")]
    assert recording.anomalies() == {}


def test_resetting_or_unregistering_a_heap_releases_its_regions(play):
    def scenario(c):
        arena, gone = c.heap("arena", 0x1000, 4096), c.heap("gone", 0x8000, 4096)
        c.allocate(arena, (0x1000, 100), (0x1100, 100))
        c.allocate(gone, (0x8000, 10))
        c.MemHeapReset(0, arena)
        c.MemHeapUnregister(0, gone)
        c.allocate(arena, (0x1000, 30))
        c.release(0x1100, 0x8000)
        c.allocate(gone, (0x8000, 10))

    recording = play(scenario)
    assert totals(recording) == {"arena": (200, 30, 1), "gone": (10, 0, 0)}
    assert unreleased(recording) == [("arena", 0x1000, 30, "")]
    assert recording.anomalies() == {"unknown_handle": 3}


def test_heaps_and_regions_may_share_an_address(play):
    def scenario(c):
        outer = c.heap("outer", 0x1000, 4096)
        c.allocate(outer, (0x1000, 1024))
        c.allocate(c.heap("inner", 0x1000, 1024), (0x1000, 16))
        c.release(0x1000)
        first, second = c.heap("first", 0, 64), c.heap("second", 0, 64)
        [region] = c.allocate(first, (0, 1))
        c.allocate(second, (0, 2))
        c.allocate(second, (0, 3))
        c.release(region, by_handle=True)

    recording = play(scenario)
    assert totals(recording) == {
        "outer": (1024, 1024, 1),
        "inner": (16, 0, 0),
        "first": (1, 0, 0),
        "second": (3, 3, 1),
    }
    assert recording.anomalies() == {}


def test_random_calls_agree_with_a_model(play):
    def scenario(c):
        import random

        rng, live, peak = random.Random(1), {}, 0
        pool = c.heap("pool", 0x1000, 1 << 30)
        for step in range(100):
            fresh = {
                base: rng.randint(1, 64) for base in rng.sample(range(0x1000, 1 << 20, 64), 200)
            }
            fresh = {base: size for base, size in fresh.items() if base not in live}
            c.allocate(pool, *fresh.items())
            live |= fresh
            peak = max(peak, sum(live.values()))
            victims = rng.sample(sorted(live), min(len(live), 150))
            c.release(*victims)
            for base in victims:
                del live[base]
            if step == 40:
                c.MemHeapReset(0, pool)
                live.clear()
        return peak, sorted(live.items())

    recording = play(scenario)
    peak, live = recording.returned
    assert totals(recording) == {"pool": (peak, sum(size for _, size in live), len(live))}
    assert sorted([base, size] for _, base, size, _ in unreleased(recording)) == live
    assert recording.anomalies() == {}


def test_the_reports_say_when_they_saw_only_a_part(play):
    def scenario(c):
        pool = c.heap("pool", 0x1000, 4096)
        for address in (0x1000, 0x2000):
            c.RangePushA("step")
            c.allocate(pool, (address, 100))
            c.release(address)
            c.allocate(pool, (address + 0x100, 10))
            c.RangePop()
            c.release(address + 0x100)

    def notes(recording):
        return [
            [anomaly["kind"] for anomaly in recording.stats("-r", report)["anomalies"]]
            for report in ("memory", "unreleased")
        ]

    windowed = play(scenario, options=["--capture", "step"])
    assert notes(windowed) == [["memory_seen_in_part"]] * 2
    # The second window shows the heap empty, so the first one's region was released.
    assert unreleased(windowed) == [("pool", 0x2100, 10, "")]
    assert notes(play(scenario)) == [[], []]


@pytest.mark.parametrize("options", [["--capture", "step"], ["--ring", "256K"]])
def test_the_reports_say_so_too_if_they_saw_nothing(play, options):
    def scenario(c):
        c.allocate(c.heap("pool", 0x1000, 4096), (0x1000, 100))
        c.RangePushA("step")
        for _ in range(50_000):
            c.MarkA("filler")
        c.RangePop()

    report = play(scenario, options=options).stats("-r", "unreleased")
    assert report["rows"] == []
    assert "memory_seen_in_part" in [anomaly["kind"] for anomaly in report["anomalies"]]
