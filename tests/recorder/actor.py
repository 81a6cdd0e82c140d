"""Scripts for actor.cpp, and jobs that a test can watch and steer while they run."""

import contextlib
import json
import os
import signal
import subprocess
from urllib.parse import quote

from harness import PUSHPOP, Recording, program, pushpop

ACTOR = program("actor")
STRESS = program("stress")
KILLED = {"status": -signal.SIGKILL, "start_new_session": True}
"""For a script that ends with kill_group, which takes `pushpop record` with it."""


def word(text):
    """Any text or bytes as one word of a script."""
    return quote(text if isinstance(text, bytes) else str(text), safe="").replace("~", "%7e") or "~"


def pairs(count, name="range"):
    """That many ranges, numbered by their payloads. Each takes 24 bytes."""
    return f"repeat {count} {{ push {name} i64=#; pop }}"


def names(events):
    return [event["name"] for event in events]


def flags(event):
    return {flag for flag in ("clipped", "unfinished") if event.get(flag)}


def outline(recording, *options):
    """The ranges by start, each as its name and then its flags."""
    return [" ".join([r["name"], *sorted(flags(r))]) for r in recording.ranges(*options)]


def counts(recording, *options):
    return {name: row["count"] for name, row in recording.rows(*options).items()}


def size_of(recording):
    return sum(file.stat().st_size for file in recording.path.iterdir())


def stacks(recording, *options):
    return json.loads(pushpop("stacks", recording, "--format", "json", *options).stdout)


def findings(recording, status=1):
    return json.loads(pushpop("check", recording, "--format", "json", status=status).stdout)


def exported(directory, *options):
    """The variables that `pushpop env` sets, as a shell reads them."""
    lines = pushpop("env", "-o", directory, *options).stdout
    shell = subprocess.run(["/bin/sh", "-c", lines + "env -0"], env={}, capture_output=True)
    variables = (os.fsdecode(entry).split("=", 1) for entry in shell.stdout.split(b"\0") if entry)
    ours = ("NVTX", "PUSHPOP", "CUDA")
    return {name: value for name, value in variables if name.startswith(ours)}


class Job(Recording):
    """`pushpop record` in a process group of its own, which is killed when the test leaves it."""

    def __init__(self, path, *command, options=(), **popen_options):
        super().__init__(path)
        self.process = subprocess.Popen(
            [str(part) for part in (PUSHPOP, "record", "-o", path, *options, "--", *command)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            **popen_options,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.returncode is None:
            self.kill()

    def line(self):
        return self.process.stdout.readline().rstrip("\n")

    def ready(self, processes=1):
        """Returns once that many have reached a `wait`."""
        assert [self.line() for _ in range(processes)] == ["ready"] * processes

    def resume(self, processes=1):
        self.process.stdin.write("." * processes)
        self.process.stdin.flush()

    def step(self, processes=1):
        self.resume(processes)
        self.ready(processes)

    def finish(self, status=0):
        """Lets every `wait` pass, and returns the standard error."""
        _, errors = self.process.communicate("." * 100, timeout=120)
        assert self.process.returncode == status, errors
        return errors

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        # The pipes close when the last process of the group has gone.
        self.process.communicate()
