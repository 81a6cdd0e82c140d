"""Spells out batches of events for scripted_export.cpp."""

import json
import random

from harness import program, run

ASYNC_KINDS = ["start_end", "deferred", "lock_wait", "lock_failed_wait", "lock_hold"]

HOSTILE_NAMES = [
    "</script><script>window.hacked=1</script>",
    "<img src=x onerror='window.hacked=1'>",
    "<!--<script>",
    "{/* data */}",
    "a@b,\"c\" 'd' \\",
    "two\nlines\r\u2028\x85",
    "semi;colon",
    "'); DROP TABLE NVTX_EVENTS; --",
    "\x1b[2J\x9b31m\u202e",
    "=1+1",
    "分析😀",
]


class Scene:
    """Starts with one process and thread. Events go to the newest batch."""

    def __init__(self, plot_marks=False):
        self.data = {"processes": [], "threads": [], "series": [], "batches": []}
        self.data["plot_marks"] = plot_marks
        self.process(7)

    def process(self, pid, host="a", name="program", **more):
        self.data["processes"].append({"pid": pid, "host": host, "name": name, **more})
        self.thread(pid)

    def thread(self, tid, name="", **more):
        process = len(self.data["processes"]) - 1
        self.data["threads"].append({"process": process, "tid": tid, "name": name, **more})
        self.batch()

    def batch(self):
        self.data["batches"].append({"thread": len(self.data["threads"]) - 1, "events": []})

    def series(self, name, unit=""):
        """Its number serves for a counter and for a heap."""
        self.data["series"].append({"name": name, "unit": unit})
        return len(self.data["series"]) - 1

    def add(self, kind, name, start, end=0, **more):
        event = {"kind": kind, "name": name, "start": start, "end": end, "domain": "", "depth": 0}
        if kind in ASYNC_KINDS:
            event |= {"kind": "async", "async": ASYNC_KINDS.index(kind)}
        self.data["batches"][-1]["events"].append(event | more)

    def write(self, form):
        scene = json.dumps(self.data).encode()
        return run(program("scripted_export"), form, input=scene, encoding=None).stdout


def random_scene(seed, domains, steps=600):
    """Pushes and pops on a coarse clock, in small batches. Also returns the ranges, by name."""
    generator = random.Random(seed)
    stacks = {domain: [] for domain in domains}
    ranges = {}
    batches = [[]]
    now = 0
    for step in range(steps):
        now += generator.choice([0, 0, 1, 5])
        domain = generator.choice(domains)
        stack = stacks[domain]
        if generator.random() < 0.1:
            batches.append([("enclosing", each) for each in ranges.values() if "end" not in each])
        if stack and generator.random() < 0.55:
            stack.pop()["end"] = now
        else:
            stack.append({"name": f"r{step}", "domain": domain, "start": now, "depth": len(stack)})
            ranges[f"r{step}"] = stack[-1]
            batches[-1].append(("push_pop", stack[-1]))
    for each in ranges.values():
        each.setdefault("end", now)

    scene = Scene()
    for number, batch in enumerate(batches):
        scene.batch()
        for kind, each in batch:
            scene.add(kind, **each)
        start = generator.randrange(now)
        name = f"async{number}"
        ranges[name] = {"name": name, "start": start, "end": start + generator.choice([0, 1, 90])}
        scene.add("start_end", **ranges[name])
    return scene, ranges
