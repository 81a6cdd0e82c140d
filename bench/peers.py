"""The same loops under the other tracers that are installed, in floors."""

from functools import partial

from harness import Bench
from workload import TARGETS, median_costs, pushpop_cost, show, tools

# The slower a tool is to record or to count, the fewer pairs it gets.
TRACERS = [
    ("pushpop", pushpop_cost, 10_000_000, True, ""),
    ("Tracy", tools.tracy_cost, 10_000_000, tools.HAS_TRACY, tools.NO_TRACY),
    ("LTTng-UST", tools.lttng_cost, 2_000_000, tools.HAS_LTTNG, tools.NO_LTTNG),
    ("nsys", tools.nsys_cost, 200_000, bool(tools.NSYS), tools.NO_NSYS),
]


def run(bench: Bench) -> None:
    subjects = {}
    for name, cost_of, pairs, installed, remedy in TRACERS:
        if not installed:
            bench.skip(name, remedy)
            continue
        for shape in TARGETS:
            subjects[f"{name}, {shape} names"] = partial(cost_of, bench, shape, bench.scale(pairs))
    for label, cost in median_costs(bench, subjects, rounds=3).items():
        show(bench, label, cost, note=f"{cost.bytes:.1f} bytes a range")
