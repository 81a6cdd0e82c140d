"""The macros of annotate.hpp beside nvtx3.hpp, with no tool attached."""

from harness import Bench, execute, program

# In the order of annotate/macros.cpp.
CASES = [
    "function range",
    "literal name",
    "domain, payload and colour",
    "std::string name",
    "mark with a payload",
]


def run(bench: Bench) -> None:
    macros = program("bench_annotate")
    if not macros.exists():
        bench.skip("annotate.hpp", "these NVTX headers have no nvtx3.hpp")
        return
    runs = [execute(macros, bench.scale(20_000_000)).timings() for _ in bench.rounds()]
    # Under a nanosecond, any disturbance outweighs the difference, so the best run counts.
    best = [min(timing.ns for timing in case) for case in zip(*runs, strict=True)]
    for case, ours, theirs in zip(CASES, best[::2], best[1::2], strict=True):
        bench.figure(f"{case}, no tool", ours, "ns", f"nvtx3.hpp: {theirs:.2f}")
        bench.target(f"{case}, against nvtx3.hpp", ours / theirs, at_most=1)
