"""Long work shows progress on a terminal, and nowhere else."""

import os
import pty
import subprocess
import time

import pytest
from harness import PUSHPOP
from recorder.actor import ACTOR, pairs


@pytest.mark.parametrize("on_terminal", [True, False])
def test_a_slow_scan_shows_progress_only_on_a_terminal(record, on_terminal):
    recording = record(ACTOR, pairs(300_000))
    reader, writer = pty.openpty() if on_terminal else os.pipe()
    # One worker, so that blocks are still to be read once the output has stalled.
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    with subprocess.Popen(
        [*one_core, PUSHPOP, "dump", str(recording)], stdout=subprocess.PIPE, stderr=writer
    ) as dump:
        dump.stdout.readline()
        time.sleep(0.5)
        assert dump.stdout.read().count(b"\n") == 300_000 - 1
    os.write(writer, b".")
    shown = os.read(reader, 4096)
    os.close(reader)
    os.close(writer)
    assert shown.startswith(b"Reading") if on_terminal else shown == b"."
