"""How long `pushpop stats` takes, and how its time and memory grow."""

from functools import partial

from harness import PUSHPOP, Bench, peak_bytes, timed
from workload import PAIRS, recorded


def run(bench: Bench) -> None:
    pairs = bench.scale(PAIRS)
    for shape, count in (("registered", pairs), ("unique", pairs // 5)):
        with recorded(bench, shape, count // 10) as small, recorded(bench, shape, count) as large:
            stats_small = (PUSHPOP, "stats", small.path)
            stats_large = (PUSHPOP, "stats", large.path)
            seconds = bench.medians(
                {"small": timed(*stats_small), "large": timed(*stats_large)},
            )
            peak = bench.medians(
                {
                    "small": partial(peak_bytes, *stats_small),
                    "large": partial(peak_bytes, *stats_large),
                },
                rounds=3,
            )
        ns = seconds["large"] * 1e9 / count
        label = f"{shape} names:"
        bench.figure(f"{label} stats on {count:,} ranges", seconds["large"], "s")
        bench.figure(f"{label} its peak memory", peak["large"] / 2**20, "MiB")
        bench.target(f"{label} stats / recording", ns / large.run.timings()[0].ns, at_most=1)
        growth = seconds["large"] / seconds["small"]
        bench.target(f"{label} time, for ten times the events", growth, at_most=11)
        growth = peak["large"] / peak["small"]
        bench.target(f"{label} memory, for ten times the events", growth, at_most=1.1)
