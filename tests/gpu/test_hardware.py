"""GPU capture on a real GPU."""

import importlib.util
import json
import signal
import sys
from pathlib import Path

import pytest
from harness import program, pushpop, run

pytestmark = pytest.mark.gpu
needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")
TORCH_SCENE = sys.executable, Path(__file__).parent / "torch_scene.py"


@pytest.fixture
def scene(record):
    def scene(name, *options, **run_options):
        return record(program("gpu_scene"), name, options=["--gpu", *options], **run_options)

    return scene


def kernels(recording):
    return [event for event in recording.events("gpu") if event["kind"] == "kernel"]


def spins(recording):
    """How long each kernel was told to run, in milliseconds, having checked that it did."""
    lengths = []
    for kernel in kernels(recording):
        lengths.append(int(kernel["name"].removeprefix("void spin<").removesuffix(">()")))
        took_ms = (kernel["end_ns"] - kernel["start_ns"]) / 1e6
        assert took_ms == pytest.approx(lengths[-1], abs=0.1), kernel
    return sorted(lengths)


def assert_graph_is_projected(rows):
    for name, operations, busy_ms in ("attention", 6, 6), ("mlp", 3, 9), ("replay", 9, 15):
        assert (rows[name]["gpu_ranges"], rows[name]["gpu_operations"]) == (3, operations)
        assert rows[name]["gpu_busy_ns"] / 1e6 == pytest.approx(busy_ms, abs=0.3)


def test_a_scene_of_known_lengths(scene, tmp_path):
    recording = scene("everything")
    assert recording.anomalies() == {} and recording.result.stderr == ""
    assert spins(recording) == [1] * 6 + [3] * 3 + [4, 5, 20, 20]

    first, second = kernels(recording)[:2]
    assert first["stream"] != second["stream"]
    assert second["start_ns"] < first["end_ns"], "the kernels were serialised"
    assert (first["grid"], first["block"], first["device"]) == ([2, 3, 1], [8, 2, 2], 0)
    waited = recording.ranges()[0]
    assert waited["start_ns"] < first["start_ns"] and second["end_ns"] < waited["end_ns"]

    work = recording.events("gpu")
    memory = [(event["kind"], event["bytes"]) for event in work if event["kind"] != "kernel"]
    assert memory == [("memcpy", 1 << 20), ("memset", 1 << 19), ("memcpy", 1 << 18)]

    calls = recording.events("cuda_call")
    by_correlation = {call["correlation"]: call for call in calls}
    assert len(by_correlation) == len(calls)
    launchers = [by_correlation[event["correlation"]] for event in work]
    assert all(c["start_ns"] < w["start_ns"] for c, w in zip(launchers, work, strict=True))
    assert {"cuLaunchKernel", "cudaGraphLaunch", "cudaMemcpy"} <= {c["name"] for c in launchers}

    rows = recording.rows()
    expected = {"two streams": 2, "copies": 3, "worker": 1, "driver": 1}
    assert {name: rows[name]["gpu_operations"] for name in expected} == expected
    assert_graph_is_projected(rows)

    pushpop("export", recording, "-o", tmp_path / "trace.pftrace")
    assert b"first" in (tmp_path / "trace.pftrace").read_bytes()


def test_the_profiler_api_opens_a_window_after_the_capture(scene):
    recording = scene("profiler_window", "--paused")
    assert spins(recording) == [1] * 6 + [3] * 3 + [20]
    assert_graph_is_projected(recording.rows())


@pytest.mark.parametrize("name, at_least", [("killed", 100), ("killed_while_busy", 10_000 - 1100)])
def test_sigkill_keeps_to_its_bound(scene, name, at_least):
    assert len(kernels(scene(name, status=128 + signal.SIGKILL))) >= at_least


def test_capture_outlasts_a_device_reset(scene):
    recording = scene("reset")
    assert spins(recording) == [1, 3] and recording.anomalies() == {}


@needs_torch
def test_a_pytorch_step_has_the_kernels_that_torch_profiler_sees(record):
    expected = json.loads(run(*TORCH_SCENE, "after").stdout)
    recording = record(*TORCH_SCENE, options=["--gpu"])
    [step] = recording.ranges()
    work = [event for event in recording.events("gpu") if event["start_ns"] > step["start_ns"]]
    found = [event["name"] for event in work if event["kind"] == "kernel"]
    assert found and found == [name for name in expected if not name.startswith("Mem")]
    assert len(work) == len(expected) and recording.anomalies() == {}
    # backward() launches from another thread.
    assert recording.rows()["step"]["gpu_operations"] < len(work)
    assert recording.rows("--gpu-all-threads")["step"]["gpu_operations"] == len(work)


@needs_torch
@pytest.mark.parametrize("when", ["before", "after"])
def test_beside_torch_profiler_the_loser_says_so(record, when):
    recording = record(*TORCH_SCENE, when, options=["--gpu"])
    assert [event["name"] for event in recording.ranges()] == ["step"]
    stderr = recording.result.stderr
    if json.loads(recording.result.stdout):
        assert stderr.count("pushpop: ") == 1 and "another profiler" in stderr
        assert recording.anomalies() == {"gpu_unavailable": 1}
    else:
        assert "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED" in stderr
        assert recording.rows()["step"]["gpu_operations"] > 0
