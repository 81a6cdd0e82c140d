"""`stall.py SEED COMMAND...`: runs the command while stopping its descendants at random.

A test that fails only under this assumes that the machine keeps pace, and will fail in CI one day.
"""

import contextlib
import random
import subprocess
import sys
import time

import psutil

LONGEST_STALL = 1.0
STALLS_PER_SECOND = 2.0
"""For each process."""
ROUND = 0.01
# They take most of the time, and no test depends on their pace.
SPARED = ("cc1", "cicc", "clang", "chrom", "node")


def is_spared(process: psutil.Process) -> bool:
    # fish takes a child that stops for a suspended job, and goes on without it.
    return bool(process.name().startswith(SPARED)) or any(
        parent.name() == "fish" for parent in process.parents()
    )


def stall_descendants(command: subprocess.Popen[bytes], chance: random.Random) -> None:
    root = psutil.Process(command.pid)
    resume_at: dict[psutil.Process, float] = {}

    def resume(until: float) -> None:
        for process in [each for each, moment in resume_at.items() if moment <= until]:
            del resume_at[process]
            with contextlib.suppress(psutil.NoSuchProcess):
                process.resume()

    try:
        while command.poll() is None:
            resume(time.monotonic())
            for process in root.children(recursive=True):
                if process in resume_at or chance.random() > STALLS_PER_SECOND * ROUND:
                    continue
                with contextlib.suppress(psutil.NoSuchProcess):
                    if not is_spared(process):
                        process.suspend()
                        resume_at[process] = time.monotonic() + LONGEST_STALL * chance.random() ** 4
            time.sleep(ROUND)
    finally:
        resume(float("inf"))


if __name__ == "__main__":
    with subprocess.Popen(sys.argv[2:]) as started:
        stall_descendants(started, random.Random(int(sys.argv[1])))
    sys.exit(started.returncode)
