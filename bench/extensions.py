"""The cost of payloads, counters, locks and memory regions."""

import statistics
from dataclasses import dataclass

from harness import PUSHPOP, Bench, Timing, execute, expect, program


@dataclass(frozen=True)
class Subject:
    label: str
    kind: str
    count: int
    report: str
    column: str
    at_most: float | None = None


SUBJECTS = [
    Subject("Plain range, with schemas registered", "plain", 5_000_000, "summary", "count", 1.5),
    Subject("Range with a 32-byte payload", "payload", 5_000_000, "summary", "count", 2.5),
    Subject("The same, named by the payload", "named", 5_000_000, "summary", "count", 2.5),
    Subject("Counter sample", "counter", 5_000_000, "counters", "count", 1.5),
    Subject("Counter sample, as a delta", "delta", 5_000_000, "counters", "count", 1.5),
    Subject("Lock: wait, acquire and release", "lock", 1_000_000, "locks", "acquisitions"),
    Subject("Memory region: register and unregister", "region", 200_000, "memory", "allocations"),
]


def measure(bench: Bench, subject: Subject) -> Timing:
    count = bench.scale(subject.count)
    with bench.record(program("bench_extensions"), subject.kind, count) as recording:
        stats = execute(PUSHPOP, "stats", recording.path, "-r", subject.report, "--format", "json")
        expect(subject.label, [row[subject.column] for row in stats.json()["rows"]], [count])
        return recording.run.timings()[0]


def run(bench: Bench) -> None:
    for subject in SUBJECTS:
        timings = [measure(bench, subject) for _ in bench.rounds(3)]
        ratio = statistics.median(timing.ratio for timing in timings)
        if subject.at_most is None:
            bench.figure(subject.label, ratio, "x")
        else:
            bench.target(subject.label, ratio, at_most=subject.at_most)
        bench.figure("", statistics.median(timing.ns for timing in timings), "ns")
