"""Record a command in a test, and assert on its annotations.

run = pushpop.testing.record([sys.executable, "train.py"])
assert run.counts()["step"] == 10
"""

from __future__ import annotations

import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import weakref
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from pushpop import _command
from pushpop._anomalies import anomalies
from pushpop._events import ranges
from pushpop._filters import Filters, StrPath
from pushpop._reports import stats

__all__ = ["Run", "record"]


@dataclass(frozen=True, eq=False)
class Run:
    """A recorded command. Every function of pushpop takes it in place of a path."""

    path: Path
    returncode: int
    stdout: str
    stderr: str

    def __fspath__(self) -> str:
        return str(self.path)

    def counts(self, **filters: Unpack[Filters]) -> Counter[str]:
        """How many ranges have each name, unfinished ones included."""
        return Counter(map(str, ranges(self, **filters)["name"].to_pylist()))

    def nesting(self) -> Counter[tuple[str, ...]]:
        """How many push/pop ranges lie on each path of the call tree: `("step", "forward")`."""
        paths: dict[int | None, tuple[str, ...]] = {None: ()}
        counts: Counter[tuple[str, ...]] = Counter()
        for row in stats(self, "tree").to_pylist():
            path = paths[row["id"]] = (*paths[row["parent"]], row["name"])
            counts[path] += row["count"] + row["unfinished"] + row["clipped"]
        return +counts

    def assert_clean(self) -> None:
        """Fails where `pushpop check` would: on a mistake in the annotations, or a loss."""
        __tracebackhide__ = True
        if found := [str(each) for each in anomalies(self) if each.severity != "note"]:
            raise AssertionError("\n".join(found))


def record(
    command: Sequence[StrPath],
    output: StrPath | None = None,
    *,
    options: Sequence[str] = (),
    env: Mapping[str, str] | None = None,
    cwd: StrPath | None = None,
    timeout: float | None = None,
    check: bool = True,
) -> Run:
    """Runs a command under `pushpop record OPTIONS`, with `env` added to the environment.

    Without `output`, the recording is deleted with the result. With `check`, an exit status other
    than 0 raises AssertionError. After `timeout` seconds the command's process group is killed, and
    AssertionError says which ranges were open.
    """
    __tracebackhide__ = True
    if isinstance(command, str):
        raise TypeError("command is a list of words, not one string; see shlex.split")
    words = [os.fspath(word) for word in command]
    path = Path(tempfile.mkdtemp(prefix="pushpop-") if output is None else output).absolute()
    try:
        run = _run(words, path, options, {**os.environ, **(env or {})}, cwd, timeout)
    except BaseException:
        if output is None:
            shutil.rmtree(path, ignore_errors=True)
        raise
    if output is None:
        weakref.finalize(run, shutil.rmtree, path, ignore_errors=True)
    if check and run.returncode != 0:
        raise AssertionError(f"{shlex.join(words)} exited with {run.returncode}\n{run.stderr}")
    return run


def _run(
    words: list[str],
    path: Path,
    options: Sequence[str],
    env: Mapping[str, str],
    cwd: StrPath | None,
    timeout: float | None,
) -> Run:
    __tracebackhide__ = True
    with subprocess.Popen(
        [_command.command(), "record", "-q", "-o", path, *options, "--", *words],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="replace",
        env=env,
        cwd=cwd,
        process_group=0,
    ) as process:
        try:
            stdout, stderr = process.communicate(timeout=timeout)
            return Run(path, process.returncode, stdout, stderr)
        except subprocess.TimeoutExpired:
            stacks = subprocess.run(
                [_command.command(), "stacks", path], capture_output=True, errors="replace"
            )
            message = f"{shlex.join(words)} still ran after {timeout} s\n{stacks.stdout}"
            raise AssertionError(message) from None
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
