"""Programs that nobody here wrote."""

import os
import sys
from collections import Counter

import pytest
from recorder.actor import counts

POOL = """
import multiprocessing, sys, nvtx

@nvtx.annotate("task", color="green", domain="pool", category="work")
def task(number):
    nvtx.mark("seen", payload=number)
    nvtx.end_range(nvtx.start_range("async"))

if __name__ == "__main__":
    with nvtx.annotate("main"):
        # Leaving the block terminates the workers, so they run no exit handler.
        with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
            pool.map(task, range(50))
"""

NCCL = """
import ctypes, sys
nccl = ctypes.CDLL(sys.argv[1])
for _ in range(3):
    assert nccl.ncclGroupStart() == 0 and nccl.ncclGroupEnd() == 0
"""


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_python_under_multiprocessing(record, tmp_path, method):
    pytest.importorskip("nvtx", reason="Python's nvtx package is not installed")
    (tmp_path / "pool.py").write_text(POOL)
    recording = record(sys.executable, tmp_path / "pool.py", method)
    assert counts(recording) == {"main": 1, "task": 50, "async": 50}
    assert sorted(mark["payload"] for mark in recording.events("mark")) == list(range(50))
    main, *others = recording.ranges()
    assert all(r["pid"] != main["pid"] and r["end_ns"] < main["end_ns"] for r in others)
    assert {(r["domain"], r["category"]) for r in others if r["name"] == "task"} == {
        ("pool", "work")
    }
    assert recording.anomalies() == {}


def test_nccl(record):
    if not (library := os.environ.get("PUSHPOP_NCCL_LIBRARY")):
        pytest.skip("PUSHPOP_NCCL_LIBRARY does not name a libnccl; ./dev test sets it")
    recording = record(sys.executable, "-c", NCCL, library)
    assert Counter((r["domain"], r["name"]) for r in recording.ranges()) == {
        ("NCCL", "ncclGroupStart"): 3,
        ("NCCL", "ncclGroupEnd"): 3,
    }
    assert recording.anomalies() == {}
