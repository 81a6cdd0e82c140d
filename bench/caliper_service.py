"""A Caliper region through pushpop's service, beside Caliper's own nvtx service."""

from functools import partial
from pathlib import Path

from harness import Bench, execute, expect, program

ALONE = program("bench_caliper_alone")
WITH_SERVICE = program("bench_caliper_with_service")
NVTX = {"CALI_SERVICES_ENABLE": "nvtx", "CALI_NVTX_BINDING_TRIGGER_ATTRIBUTES": "region,iteration"}

# Caliper's service searches all earlier values for each number, so that case is kept short.
CASES = {"mark": ("CALI_MARK_BEGIN", 500_000), "iteration": ("10,000 distinct numbers", 10_000)}


def unrecorded(client: Path, case: str, count: int, env: dict[str, str]) -> float:
    return execute(client, case, count, env=env).timings()[0].ns


def recorded(bench: Bench, client: Path, case: str, count: int) -> float:
    with bench.record(client, case, count, env=NVTX) as recording:
        expect("ranges", recording.ranges(), count + 1)
        return recording.run.timings()[0].ns


def run(bench: Bench) -> None:
    if not WITH_SERVICE.exists():
        bench.skip("Caliper", "CMake found no Caliper")
        return
    clients = {"pushpop's service": WITH_SERVICE}
    if "not found" in execute(ALONE, "mark", 1, env=NVTX).stderr:
        bench.skip("Caliper's service", "Caliper was built without WITH_NVTX")
    else:
        clients["Caliper's service"] = ALONE
    for case, (label, full_count) in CASES.items():
        count = bench.scale(full_count)
        subjects = {"no service": partial(unrecorded, ALONE, case, count, {})}
        for name, client in clients.items():
            subjects[f"{name}, no tool"] = partial(unrecorded, client, case, count, NVTX)
            subjects[f"{name}, recorded"] = partial(recorded, bench, client, case, count)
        for name, ns in bench.medians(subjects, rounds=3).items():
            bench.figure(f"{label}, {name}", ns, "ns")
