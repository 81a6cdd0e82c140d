"""Left on in production: a range that is paused, filtered or kept in a ring, and `stacks`."""

from functools import partial

from harness import PUSHPOP, Bench, expect, timed
from workload import PAIRS, TARGETS, Cost, command, median_costs, recorded, show

RING_BYTES = 16 * 2**20
DROPPING = {
    "paused": ["--paused"],
    "excluded by name": ["--exclude", "layer*"],
    "excluded by domain": ["--exclude-domain", "bench"],
}


def dropped_cost(bench: Bench, options: list[str]) -> Cost:
    pairs = bench.scale(PAIRS)
    with bench.record(*command("registered", pairs), options=options) as recording:
        expect(f"ranges with {options[0]}", recording.ranges(), 0)
        return Cost.of(recording.run.timings())


def ring_cost(bench: Bench, shape: str) -> Cost:
    pairs = bench.scale(PAIRS)
    with bench.record(*command(shape, pairs), options=["--ring", "16M"]) as recording:
        enough = min(pairs, RING_BYTES // 16)
        expect(f"the ring has {enough} ranges or more", enough <= recording.ranges() <= pairs, True)
        expect("the ring is within its size", recording.bytes() <= RING_BYTES, True)
        return Cost.of(recording.run.timings())


def time_stacks(bench: Bench) -> None:
    events = bench.scale(500_000_000)
    with (
        recorded(bench, "registered", events // 200) as small,
        recorded(bench, "registered", events // 2) as large,
    ):
        seconds = bench.medians(
            {
                "small": timed(PUSHPOP, "stacks", small.path),
                "large": timed(PUSHPOP, "stacks", large.path),
            },
            rounds=21,
        )
    bench.figure(f"stacks on {events:,} events", seconds["large"] * 1e3, "ms")
    growth = seconds["large"] / seconds["small"]
    bench.target("stacks, for a hundred times the events", growth, at_most=2)


def run(bench: Bench) -> None:
    dropped = {label: partial(dropped_cost, bench, options) for label, options in DROPPING.items()}
    rings = {shape: partial(ring_cost, bench, shape) for shape in TARGETS}
    costs = median_costs(bench, dropped | rings)
    for label in DROPPING:
        show(bench, f"{label}, registered names", costs[label], 0.5)
    for shape, target in TARGETS.items():
        show(bench, f"in a ring, {shape} names", costs[shape], target)
    time_stacks(bench)
