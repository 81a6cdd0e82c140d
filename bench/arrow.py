"""How fast ranges reach Arrow, beside pandas reading them from the SQLite export."""

import importlib.util
import sys
from pathlib import Path

from harness import BUILD, PUSHPOP, Bench, execute, expect
from workload import recorded

# Each runs in a process of its own, and is timed after its imports.
TIMED = """
import json, sqlite3, sys, time
import pandas, pyarrow, pushpop
path = sys.argv[1]
start = time.perf_counter()
result = {read}
seconds = time.perf_counter() - start
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([seconds, {rows}, int(peak.split()[1]) / 1024]))
"""
TABLE = TIMED.format(read="pushpop.ranges(path)", rows="len(result)")
BATCHES = TIMED.format(read="sum(map(len, pushpop.batches(path)))", rows="result")
# Four columns against the table's twenty, which favours pandas.
QUERY = """
    SELECT coalesce(text, value) AS name, start, end, globalTid
    FROM NVTX_EVENTS LEFT JOIN StringIds ON id = textId WHERE eventType = 59
"""
READ_SQL = TIMED.format(
    read=f"pandas.read_sql({QUERY!r}, sqlite3.connect(path))", rows="len(result)"
)


def measure(script: str, path: Path, ranges: int) -> tuple[float, float]:
    """Seconds, and the peak of memory in MiB."""
    env = {"PYTHONPATH": str(BUILD / "python")}
    seconds, rows, peak = execute(sys.executable, "-c", script, path, env=env).json()
    expect("rows", rows, ranges)
    return seconds, peak


def run(bench: Bench) -> None:
    if not (BUILD / "python").exists() or not importlib.util.find_spec("pandas"):
        bench.skip("Arrow", "it needs pandas, and a build with PUSHPOP_BUILD_PYTHON")
        return
    ranges = bench.scale(10_000_000)
    with recorded(bench, "registered", ranges) as recording, bench.scratch() as scratch:
        execute(PUSHPOP, "export", recording.path, "-o", scratch / "export.sqlite")
        results = {}
        for label, script, path, rounds in (
            ("pushpop.ranges", TABLE, recording.path, 3),
            ("pushpop.batches", BATCHES, recording.path, 1),
            ("pandas.read_sql", READ_SQL, scratch / "export.sqlite", 1),
        ):
            samples = sorted(measure(script, path, ranges) for _ in bench.rounds(rounds))
            results[label], peak = samples[len(samples) // 2]
            bench.figure(f"{label}, {ranges:,} ranges", results[label], "s", f"in {peak:.0f} MiB")
    ratio = results["pandas.read_sql"] / results["pushpop.ranges"]
    bench.target("pandas.read_sql / pushpop.ranges", ratio, at_least=20)
