"""What every benchmark topic uses. A topic is a file bench/<topic>.py with `run(bench: Bench)`."""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("PUSHPOP_BUILD", ROOT / "build")).resolve()
PUSHPOP = BUILD / "bin" / "pushpop"

T = TypeVar("T")
Word = str | int | Path
Environment = Mapping[str, str] | None


class Failure(Exception):
    """A measurement that cannot be trusted: a command failed, or a count is wrong."""


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise Failure(f"{what}: found {found}, wanted {wanted}")


def program(name: str) -> Path:
    """A program built by pushpop_benchmark() or pushpop_program()."""
    return BUILD / "programs" / name


@dataclass(frozen=True)
class Timing:
    """Nanoseconds for one iteration of a loop, and for two counter reads: see timing.hpp."""

    ns: float
    floor_ns: float

    @property
    def ratio(self) -> float:
        return self.ns / self.floor_ns


@dataclass(frozen=True)
class Run:
    stdout: str
    stderr: str
    seconds: float

    def json(self) -> Any:
        return json.loads(self.stdout)

    def timings(self) -> list[Timing]:
        lines = self.stdout.splitlines()
        return [Timing(**json.loads(line)) for line in lines if line.startswith('{"ns"')]


def execute(*command: Word, env: Environment = None) -> Run:
    """Runs a command that must succeed, and takes its wall time. `env` adds variables."""
    words = [str(word) for word in command]
    start = time.perf_counter()
    result = subprocess.run(
        words, capture_output=True, text=True, env={**os.environ, **(env or {})}
    )
    seconds = time.perf_counter() - start
    if result.returncode != 0:
        raise Failure(f"{' '.join(words)} exited with {result.returncode}\n{result.stderr}")
    return Run(result.stdout, result.stderr, seconds)


def timed(*command: Word) -> Callable[[], float]:
    """A subject for Bench.medians(): the command's wall time."""
    return lambda: execute(*command).seconds


def folder_bytes(path: Path) -> int:
    return sum(file.stat().st_size for file in path.rglob("*") if file.is_file())


def peak_bytes(*command: Word) -> int:
    """The command's peak resident memory. A child of Python would inherit Python's own peak."""
    return 1024 * int(execute("time", "-f", "\n%M", *command).stderr.split()[-1])


@dataclass(frozen=True)
class Recording:
    path: Path
    run: Run
    """That of `pushpop record`, so with the program's output."""

    def bytes(self) -> int:
        return folder_bytes(self.path)

    def ranges(self) -> int:
        """How many finished ranges `pushpop stats` finds."""
        rows = execute(PUSHPOP, "stats", self.path, "--format", "json").json()["rows"]
        return sum(row["count"] for row in rows)


class Bench:
    """Sizes, repeats and prints the measurements of one run."""

    def __init__(self, quick: bool) -> None:
        self.quick = quick
        self.met = 0
        self.missed = 0

    def scale(self, count: int) -> int:
        """The full count, or a hundredth of it under --quick."""
        return max(1, count // 100) if self.quick else count

    def rounds(self, count: int = 5) -> range:
        return range(1 if self.quick else count)

    def samples(self, subjects: Mapping[str, Callable[[], T]], rounds: int) -> dict[str, list[T]]:
        """Each subject's results. They take turns, so that drift affects all alike."""
        results: dict[str, list[T]] = {label: [] for label in subjects}
        for _ in self.rounds(rounds):
            for label, subject in subjects.items():
                results[label].append(subject())
        return results

    def medians(
        self, subjects: Mapping[str, Callable[[], float]], rounds: int = 5
    ) -> dict[str, float]:
        results = self.samples(subjects, rounds)
        return {label: statistics.median(values) for label, values in results.items()}

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty directory, deleted afterwards. It is in the build tree, as /tmp may be RAM."""
        path = Path(tempfile.mkdtemp(prefix="bench-", dir=BUILD))
        try:
            yield path
        finally:
            shutil.rmtree(path)

    @contextmanager
    def record(
        self, *command: Word, options: Sequence[Word] = (), env: Environment = None
    ) -> Iterator[Recording]:
        """Records a command with `pushpop record`. The recording is deleted afterwards."""
        with self.scratch() as scratch:
            path = scratch / "recording"
            run = execute(PUSHPOP, "record", "-q", "-o", path, *options, "--", *command, env=env)
            yield Recording(path, run)

    def figure(self, label: str, value: float, unit: str, note: str = "") -> None:
        """Prints a measurement that has no target."""
        print(f"  {label:<56}{value:>10,.2f} {unit:<6}{note}".rstrip(), flush=True)

    def target(
        self,
        label: str,
        value: float,
        *,
        at_most: float | None = None,
        at_least: float | None = None,
        unit: str = "x",
    ) -> None:
        """Prints a ratio beside its target. A quick run is too short to be judged."""
        bounds = {"at least": at_least, "at most": at_most}
        note = ", ".join(f"{name} {bound:g}" for name, bound in bounds.items() if bound is not None)
        if not self.quick:
            met = (at_most is None or value <= at_most) and (at_least is None or value >= at_least)
            self.met += met
            self.missed += not met
            note += ": met" if met else ": MISSED"
        self.figure(label, value, unit, note)

    def skip(self, label: str, reason: str) -> None:
        print(f"  {label}: skipped, {reason}", flush=True)
