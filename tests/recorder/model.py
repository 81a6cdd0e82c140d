"""Seeded random programs, and what a recording of one must say."""

import random
from collections import defaultdict
from dataclasses import dataclass

DOMAINS = ["", "", "one", "two"]


@dataclass(eq=False)
class Range:
    name: str
    domain: str
    payload: int | None
    pushed: int
    popped: int | None = None
    start_ns: int = 0
    end_ns: int = 0


def random_name(chance):
    """Long ones fill blocks fast, so that a short program crosses many."""
    if chance.random() < 0.3:
        return f"long{chance.randrange(10**9)}" + "_" * chance.randrange(500)
    return f"name{chance.randrange(12)}"


def random_thread(seed, calls):
    """A script of pushes and pops that cross between domains, and its ranges as they are pushed."""
    chance = random.Random(seed)
    script, ranges, stacks = [], [], defaultdict(list)

    def pop(domain):
        stacks[domain].pop().popped = len(script)
        script.append(f"pop domain={domain or 'NULL'} returns={len(stacks[domain])}")

    while len(script) < calls:
        domain = chance.choice(DOMAINS)
        depth = len(stacks[domain])
        # The lowest ranges are seldom popped, and so span blocks.
        if depth and chance.random() < (0.01 if depth < 3 else 0.56):
            pop(domain)
            continue
        new = Range(random_name(chance), domain, chance.choice([None, len(script)]), len(script))
        via = chance.choice(["Ex", "ExW", "registered"] if len(new.name) < 9 else ["Ex"])
        payload = "" if new.payload is None else f"i64={new.payload}"
        script.append(
            f"push {new.name} domain={domain or 'NULL'} via={via} {payload} returns={depth}"
        )
        stacks[domain].append(new)
        ranges.append(new)
    while open_domains := [domain for domain, stack in stacks.items() if stack]:
        pop(chance.choice(open_domains))
    return "\n".join(script), ranges


def with_enclosing(ranges):
    """Each range, with those that are open as it is pushed."""
    stack = []
    for each in ranges:
        stack = [outer for outer in stack if outer.popped > each.pushed]
        yield each, stack
        stack = [*stack, each]


def expected_lines(ranges):
    return [
        (r.name, r.domain, r.payload, sum(outer.domain == r.domain for outer in stack))
        for r, stack in with_enclosing(ranges)
    ]


def self_times(ranges):
    """What none of its children covers. A parent is the innermost range that contains another."""
    left = {each: each.end_ns - each.start_ns for each in ranges}
    covered_to = {each: each.start_ns for each in ranges}
    for child, stack in with_enclosing(ranges):
        parent = next((outer for outer in reversed(stack) if outer.popped > child.popped), None)
        if parent:
            left[parent] -= max(child.end_ns - max(child.start_ns, covered_to[parent]), 0)
            covered_to[parent] = max(covered_to[parent], child.end_ns)
    return left
