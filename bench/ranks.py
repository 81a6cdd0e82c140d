"""`stats` and `stacks` on a killed job of 1,024 ranks, with 256 open files at most."""

import subprocess
from pathlib import Path

from harness import PUSHPOP, Bench, Word, execute, expect, peak_bytes, program, timed

LIMITED: tuple[Word, ...] = ("prlimit", "--nofile=256", PUSHPOP)
STEP = "push step; push load_batch; pop; push forward; pop; push all_reduce; pop; pop"


def generate(path: Path, ranks: int, steps: int) -> None:
    """Each rank is a real process under its own `pushpop record`, as srun would start them."""
    for rank in range(ranks):
        last = "load_batch" if rank == 17 else "all_reduce"
        script = f"repeat {steps} {{ {STEP} }}; push step; push {last}; raise 9"
        place = f"SLURM_PROCID={rank}", f"SLURM_STEP_NUM_TASKS={ranks}"
        words = ["env", *place, PUSHPOP, "record", "-q", "-o", path, "--", program("actor"), script]
        expect("a rank's status", subprocess.call(list(map(str, words))), 137)

    rows = execute(*LIMITED, "stats", path, "--format", "json").json()["rows"]
    expect("ranges", sum(row["count"] for row in rows), 4 * steps * ranks)
    headline = execute(*LIMITED, "stacks", path).stdout.splitlines()[-1]
    expect("stacks", headline, f"{ranks - 1:,} ranks in all_reduce, rank 17 in load_batch")


def run(bench: Bench) -> None:
    ranks, steps = 200 if bench.quick else 1024, bench.scale(2500)
    with bench.scratch() as small, bench.scratch() as large:
        generate(small, ranks // 10, steps)
        generate(large, ranks, steps)
        for name in ("stats", "stats -r ranks", "stacks"):
            command = (*LIMITED, *name.split())
            seconds = bench.medians(
                {"small": timed(*command, small), "large": timed(*command, large)}, rounds=9
            )
            bench.figure(f"{name} on {ranks:,} ranks", seconds["large"], "s")
            bench.figure(f"{name}: its peak memory", peak_bytes(*command, large) / 2**20, "MiB")
            growth = seconds["large"] / seconds["small"]
            bench.target(f"{name}: time, for ten times the ranks", growth, at_most=12)
