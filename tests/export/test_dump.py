import json
import math

from export.scene import HOSTILE_NAMES, Scene
from export.timelines import reject
from harness import Recording

ORIGIN = {"domain": "", "pid": 7, "tid": 7, "host": "a"}


def lines_of(scene):
    text = scene.write("dump").decode()
    assert text.replace("\n", "").isprintable()
    return [json.loads(line, parse_constant=reject) for line in text.splitlines()]


def test_each_type_of_line():
    scene = Scene()
    scene.add("push_pop", "cut", 1, 9, depth=2, clipped=True, payload={"shape": [2, 3]})
    scene.add("deferred", "late", -5, 3)
    scene.add("lock_hold", "queue", 2, 4)
    scene.add("mark", "big", 5, payload=2**64 - 1)
    scene.add("counter", "", 6, series=scene.series("power", "W"), value=None)
    scene.add("memory", "", 7, series=scene.series("pool"), value=64)
    scene.add("name", "upload", 8)
    scene.thread(8, "silent")
    specific = [
        {"type": "range", "name": "cut", "start_ns": 1, "end_ns": 9, "style": "push_pop"}
        | {"depth": 2, "clipped": True, "payload": {"shape": [2, 3]}},
        {"type": "range", "name": "late", "start_ns": -5, "end_ns": 3, "style": "start_end"}
        | {"deferred": True, "end_tid": 7},
        {
            "type": "lock",
            "name": "queue",
            "start_ns": 2,
            "end_ns": 4,
            "phase": "hold",
            "end_tid": 7,
        },
        {"type": "mark", "name": "big", "start_ns": 5, "payload": 2**64 - 1},
        {"type": "counter", "name": "power", "start_ns": 6, "value": None, "unit": "W"},
        {"type": "memory", "name": "", "start_ns": 7, "action": "region_register", "size_bytes": 0}
        | {"address": "0xabc0", "heap": "pool", "bytes_in_use": 64},
        {"type": "thread", "name": "silent", "start_ns": 0, "tid": 8, "thread_name": "silent"},
        {"type": "name", "name": "upload", "start_ns": 8, "tid": 0, "kind": "cuda_stream"}
        | {"handle": "0xf00"},
    ]
    assert lines_of(scene) == [ORIGIN | line for line in specific]


def test_numbers_that_are_not_finite_leave_valid_json():
    scene = Scene()
    scene.add("mark", "odd", 0, payload=[math.nan, math.inf, -math.inf, 0.1])
    assert lines_of(scene)[0]["payload"] == ["NaN", "Infinity", "-Infinity", 0.1]


def test_names_stay_text():
    scene = Scene()
    for name in HOSTILE_NAMES:
        scene.add("mark", name, 0, domain=name, payload={name: name})
    found = [(line["name"], line["domain"], line["payload"]) for line in lines_of(scene)]
    assert found == [(name, name, {name: name}) for name in HOSTILE_NAMES]


def test_gpu_work_has_the_thread_that_launched_it(capture):
    capture.tid = 5
    capture.launch(10, 100, 200, "gemm")
    capture.work("MEMSET", 99, 300, 310, bytes=64)
    recording = Recording(capture.close())
    [call] = recording.events("cuda_call")
    kernel, memset = recording.events("gpu")
    assert (call["name"], call["tid"], call["end_ns"]) == ("cudaLaunchKernel", 5, 11)
    assert (kernel["name"], kernel["kind"], kernel["tid"]) == ("gemm", "kernel", 5)
    assert (kernel["correlation"], kernel["stream"], kernel["end_ns"]) == (
        call["correlation"],
        7,
        200,
    )
    assert (memset["kind"], memset["bytes"], memset["tid"]) == ("memset", 64, 0)
