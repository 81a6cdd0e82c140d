"""What one range costs the program, in floors: two bare reads of the CPU's counter."""

from harness import Bench, execute
from workload import PAIRS, TARGETS, Cost, command, median_costs, pushpop_cost, show


def run(bench: Bench) -> None:
    pairs = bench.scale(PAIRS)
    costs = median_costs(
        bench,
        {
            "no tool": lambda: Cost.of(execute(*command("registered", pairs)).timings()),
            "registered": lambda: pushpop_cost(bench, "registered", pairs),
            "two threads": lambda: pushpop_cost(bench, "registered", pairs, threads=2),
            "unregistered": lambda: pushpop_cost(bench, "unregistered", pairs),
            "unique": lambda: pushpop_cost(bench, "unique", pairs // 10),
            "start_end": lambda: pushpop_cost(bench, "start_end", pairs // 5),
        },
    )
    bench.figure("the floor", costs["registered"].floor_ns, "ns")
    show(bench, "NVTX with no tool", costs["no tool"])
    for shape, target in TARGETS.items():
        show(bench, f"push and pop, {shape} names", costs[shape], target)
    show(bench, "push and pop, all names unique", costs["unique"])
    show(bench, "start and end, registered names", costs["start_end"])
    show(bench, "the slower of two threads, registered", costs["two threads"])
    ratio = costs["two threads"].ratio / costs["registered"].ratio
    bench.target("the slower of two threads / one thread", ratio, at_most=1.1)
    for shape in TARGETS:
        bench.target(f"size of a range, {shape}", costs[shape].bytes, at_most=8.4, unit="bytes")
    bench.figure("size of a range, unique", costs["unique"].bytes, "bytes")
    bench.figure("size of a range, start and end", costs["start_end"].bytes, "bytes")
