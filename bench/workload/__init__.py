"""Runs the loops of workload.hpp, for the topics that share them."""

import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from harness import Bench, Recording, Timing, Word, expect, program

PAIRS = 50_000_000
TARGETS = {"registered": 1.5, "unregistered": 2.0}
"""The most that a push and its pop may cost, in floors."""


def command(shape: str, pairs: int, threads: int = 1, tool: str = "nvtx") -> list[Word]:
    return [program(f"bench_{tool}"), shape, pairs, threads]


@contextmanager
def recorded(bench: Bench, shape: str, pairs: int, threads: int = 1) -> Iterator[Recording]:
    """A recording that is known to hold every range."""
    with bench.record(*command(shape, pairs, threads)) as recording:
        expect(f"{shape} ranges", recording.ranges(), pairs * threads)
        yield recording


@dataclass(frozen=True)
class Cost:
    """Of one range, on the slowest thread."""

    ns: float
    floor_ns: float
    ratio: float
    bytes: float

    @staticmethod
    def of(timings: Sequence[Timing], bytes_per_range: float = 0) -> "Cost":
        slowest = max(timings, key=lambda timing: timing.ratio)
        return Cost(slowest.ns, slowest.floor_ns, slowest.ratio, bytes_per_range)


def pushpop_cost(bench: Bench, shape: str, pairs: int, threads: int = 1) -> Cost:
    with recorded(bench, shape, pairs, threads) as recording:
        return Cost.of(recording.run.timings(), recording.bytes() / (pairs * threads))


def median_costs(
    bench: Bench, subjects: Mapping[str, Callable[[], Cost]], rounds: int = 5
) -> dict[str, Cost]:
    """Each subject's run of median ratio."""

    def median(costs: list[Cost]) -> Cost:
        ratio = statistics.median_high(cost.ratio for cost in costs)
        return next(cost for cost in costs if cost.ratio == ratio)

    return {label: median(costs) for label, costs in bench.samples(subjects, rounds).items()}


def show(
    bench: Bench, label: str, cost: Cost, at_most: float | None = None, note: str = ""
) -> None:
    label = f"{label:<44}{cost.ns:>8.1f} ns"
    if at_most is None:
        bench.figure(label, cost.ratio, "x", note)
    else:
        bench.target(label, cost.ratio, at_most=at_most)
