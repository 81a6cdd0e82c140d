"""GPU time in pushpop's own reports."""

from collections import Counter, defaultdict

import pytest
from harness import Recording
from nsys.random_capture import RandomCapture

KEYS = ("gpu_ranges", "gpu_operations", "gpu_span_ns", "gpu_busy_ns", "gpu_idle_ns")
NO_RANGE = "(no range)"


def gpu_times(capture, *options):
    rows = Recording(capture).rows(*options).items()
    return {name: tuple(row[key] for key in KEYS) for name, row in rows if row["gpu_operations"]}


def busy_time(work):
    busy = covered = 0
    for start, end, _ in sorted(work, key=lambda each: each[0]):
        busy += max(0, end - max(start, covered))
        covered = max(covered, end)
    return busy


@pytest.mark.parametrize("all_threads", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_random_captures_match_a_plain_count(tmp_path, seed, all_threads):
    capture = RandomCapture(tmp_path / "random.sqlite", seed)
    wanted = defaultdict(Counter)
    claimed = set()
    for owner in capture.ranges:
        launches = capture.launches_of(owner, all_threads)
        claimed.update(map(id, launches))
        if work := [each for launch in launches for each in launch.work]:
            span = max(each[1] for each in work) - min(each[0] for each in work)
            times = (1, len(work), span, busy_time(work), span - busy_time(work))
            wanted[owner.domain, owner.name, owner.style].update(
                dict(zip(KEYS, times, strict=True))
            )
    outside = defaultdict(list, {pid: [work] for pid, *work in capture.orphans})
    for launch in capture.launches:
        outside[launch.pid] += [] if id(launch) in claimed else launch.work

    options = ["--keep-suffixes"] + ["--gpu-all-threads"] * all_threads
    found = {}
    for row in Recording(capture.path).stats(*options)["rows"]:
        style = "PushPop" if row["style"] == "push_pop" else "StartEnd"
        if row["gpu_operations"]:
            found[row["domain"], row["name"], style] = {key: row[key] for key in KEYS}
    rest = found.pop(("", NO_RANGE, "PushPop"))
    assert found == {key: dict(times) for key, times in wanted.items()}
    assert rest["gpu_operations"] == sum(map(len, outside.values()))
    assert rest["gpu_busy_ns"] == sum(map(busy_time, outside.values()))


def test_a_call_inside_a_call_launches_once(export):
    export.push_pop("r", 0, 100)
    export.kernel(export.call(20, 30, "cuLaunchKernel", export.call(10, 40)), 200, 210)
    assert gpu_times(export.close()) == {"r": (1, 1, 10, 10, 0)}


def test_a_graph_traced_whole_is_busy_time(export):
    export.push_pop("replay", 0, 100)
    export.work("GRAPH_TRACE", export.call(10, 20, "cudaGraphLaunch_v10000"), 200, 250)
    path = export.close()
    assert gpu_times(path) == {"replay": (1, 1, 50, 50, 0)}
    assert [line["kind"] for line in Recording(path).events("gpu")] == ["graph"]


def capture_graph(export):
    """Nodes 1 and 2 in layer0 and 3 in layer1, all inside "model", instantiated as 11 to 13."""
    export.push_pop("model", 100, 200)
    export.push_pop("layer0", 110, 140)
    export.push_pop("layer1", 150, 180)
    export.push_pop("instantiate", 210, 220)
    for node, time in [(1, 120), (2, 130), (3, 160)]:
        export.graph_node(time, node)
        export.graph_node(215, 10 + node)
        export.graph_node(216, 10 + node, cloned_from=node)


def replay_graph(export, time):
    launch = export.call(time, time + 5, "cudaGraphLaunch_v10000")
    for node, offset in [(11, 100), (12, 120), (13, 140)]:
        export.kernel(launch, time + offset, time + offset + 10, graphNodeId=node)


REPLAYED = {"model": (3, 9, 150, 90, 60), "layer0": (3, 6, 90, 60, 30), "layer1": (3, 3, 30, 30, 0)}


def test_captured_ranges_are_projected_onto_each_replay(export):
    capture_graph(export)
    for time in (1000, 2000, 3000):
        replay_graph(export, time)
    path = export.close()
    assert gpu_times(path) == REPLAYED
    assert gpu_times(path, "--from", "900ns") == REPLAYED
    assert gpu_times(path, "--include", "layer1").keys() == {"layer1", NO_RANGE}


def test_replayed_ranges_hang_under_the_launch_and_count_once(export):
    export.push_pop("main", 0, 9000)
    capture_graph(export)
    for time in (1000, 2000, 3000):
        export.push_pop("decode", time - 10, time + 10)
        replay_graph(export, time)
    path = export.close()
    assert gpu_times(path) == REPLAYED | {
        "decode": REPLAYED["model"],
        "main": (1, 9, 2050, 90, 1960),
    }
    tree = Recording(path).stats("-r", "tree")["rows"]
    assert [(row["depth"], row["name"]) for row in tree if row["gpu_operations"]] == [
        (0, "main"),
        (1, "decode"),
        (2, "model"),
        (3, "layer0"),
        (3, "layer1"),
    ]


def test_a_cycle_of_clones_has_no_ranges(export):
    export.push_pop("r", 0, 10)
    export.graph_node(5, 11, cloned_from=12)
    export.graph_node(5, 12, cloned_from=11)
    replay_graph(export, 1000)
    assert gpu_times(export.close()).keys() == {NO_RANGE}
