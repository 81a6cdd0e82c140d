"""How each export's time and memory grow, and the way to nvtx_sum beside Nsight Systems'."""

from functools import partial

from harness import PUSHPOP, Bench, Recording, execute, expect, peak_bytes
from workload import command, recorded
from workload.tools import NO_NSYS, NSYS, instances, nsys_profile, nsys_summary

ENDINGS = ("pftrace", "json", "sqlite", "folded")


def export_seconds(bench: Bench, recording: Recording, ending: str) -> float:
    with bench.scratch() as scratch:
        return execute(PUSHPOP, "export", recording.path, "-o", scratch / f"out.{ending}").seconds


def export_peak(bench: Bench, recording: Recording, ending: str) -> int:
    with bench.scratch() as scratch:
        return peak_bytes(PUSHPOP, "export", recording.path, "-o", scratch / f"out.{ending}")


def time_exports(bench: Bench) -> None:
    pairs = bench.scale(5_000_000)
    with (
        recorded(bench, "registered", pairs // 10) as small,
        recorded(bench, "registered", pairs) as large,
    ):
        for ending in ENDINGS:
            seconds = bench.medians(
                {
                    "small": partial(export_seconds, bench, small, ending),
                    "large": partial(export_seconds, bench, large, ending),
                },
                rounds=3,
            )
            peak = export_peak(bench, large, ending)
            note = f"in {peak / 2**20:.0f} MiB"
            bench.figure(f".{ending} of {pairs:,} ranges", seconds["large"], "s", note)
            growth = seconds["large"] / seconds["small"]
            bench.target(f".{ending}: time, for ten times the events", growth, at_most=12)
            growth = peak / export_peak(bench, small, ending)
            bench.target(f".{ending}: memory, for ten times the events", growth, at_most=1.5)


def pushpop_to_summary(bench: Bench, pairs: int) -> float:
    with bench.record(*command("registered", pairs)) as recording:
        summary = execute(PUSHPOP, "stats", recording.path, "-r", "nvtx_sum", "--format", "csv")
        expect("pushpop's instances", instances(summary), pairs)
        return recording.run.seconds + summary.seconds


def nsys_to_summary(bench: Bench, pairs: int) -> float:
    with bench.scratch() as scratch:
        profile = nsys_profile(scratch, command("registered", pairs))
        summary = nsys_summary(scratch)
        expect("nsys's instances", instances(summary), pairs)
        return profile.seconds + summary.seconds


def race_nsys(bench: Bench) -> None:
    pairs = bench.scale(5_000_000)
    ours = bench.medians({"pushpop": partial(pushpop_to_summary, bench, pairs)})["pushpop"]
    bench.figure(f"from a program with {pairs:,} ranges to nvtx_sum", ours, "s")
    if not NSYS:
        bench.skip("the same with nsys", NO_NSYS)
        return
    theirs = nsys_to_summary(bench, pairs)
    bench.figure("the same with nsys, once", theirs, "s")
    bench.target("nsys / pushpop", theirs / ours, at_least=100)


def run(bench: Bench) -> None:
    time_exports(bench)
    race_nsys(bench)
