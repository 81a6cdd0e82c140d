import random


def on_lanes(result, prefix):
    return [each for each in result.slices if each.lane.startswith(prefix)]


def test_work_is_on_its_stream_with_an_arrow_from_its_launch(timeline, capture):
    for capture.pid in (1, 2):  # Correlation ids repeat between processes.
        capture.tid = 10 * capture.pid
        capture.launch(10 + capture.pid, 100, 200, f"gemm{capture.pid}")
    copy = capture.call(20, 25, "cudaMemcpyAsync_v3020")
    capture.work("MEMCPY", copy, 150, 170, stream=9, device=1, bytes=64, copyKind=1)
    capture.kernel(999, 300, 400, "launched before the capture")
    capture.add("TARGET_INFO_NVTX_CUDA_DEVICE", name="left", hwId=0, vmId=1, deviceId=1)
    stream = {"hwId": 0, "vmId": 1, "processId": 2, "deviceId": 1, "contextId": 1, "streamId": 9}
    capture.add("TARGET_INFO_NVTX_CUDA_STREAM", name="upload", **stream)
    result = timeline.of_recording(capture.close())

    for pid in (1, 2):
        kernel = result[f"gemm{pid}"]
        assert (kernel.lane, kernel.pid, kernel.start, kernel.end) == (
            "GPU 0 stream 7",
            pid,
            100,
            200,
        )
        call = kernel.launched_by
        assert (call.name, call.pid, call.start) == ("cudaLaunchKernel", pid, 10 + pid)
    assert result["memcpy HtoD"].lane == "GPU 1 (left) stream 9 (upload)"
    assert result["memcpy HtoD"].args["bytes"] == 64
    assert result["memcpy HtoD"].launched_by.name == "cudaMemcpyAsync"
    assert result["launched before the capture"].launched_by is None


def test_ranges_are_projected_onto_their_work(timeline, capture):
    capture.push_pop("step", 0, 50)
    capture.push_pop("forward", 5, 20)
    capture.push_pop("no work", 21, 22)
    capture.launch(10, 100, 200)
    capture.launch(30, 250, 300)
    projected = on_lanes(timeline.of_recording(capture.close()), "GPU ranges")
    assert [(each.name, each.start, each.end, each.depth) for each in projected] == [
        ("step", 100, 300, 0),
        ("forward", 100, 200, 1),
    ]
    assert projected[0].args == {"operations": 2, "busy_ns": 150, "idle_ns": 50}


def test_other_threads_work_is_projected_on_request(timeline, capture):
    capture.push_pop("backward", 0, 50)
    capture.tid = 2
    capture.launch(10, 100, 200)
    path = capture.close()
    assert not on_lanes(timeline.of_recording(path), "GPU ranges")
    [projected] = on_lanes(timeline.of_recording(path, "--gpu-all-threads"), "GPU ranges")
    assert (projected.name, projected.start, projected.end) == ("backward", 100, 200)


def test_each_replay_of_a_graph_has_its_ranges_and_arrows(timeline, capture):
    capture.push_pop("captured", 0, 10)
    capture.graph_node(2, 1)
    capture.graph_node(4, 2)
    for start in (100, 200, 300):
        launch = capture.call(start, start + 5, "cudaGraphLaunch_v10000")
        capture.kernel(launch, start + 10, start + 50, graphNodeId=1)
        capture.kernel(launch, start + 20, start + 30, graphNodeId=2)
    result = timeline.of_recording(capture.close())

    replays = on_lanes(result, "GPU ranges in graphs")
    assert [(each.name, each.start) for each in replays] == [
        ("captured", 110 + n) for n in (0, 100, 200)
    ]
    kernels = on_lanes(result, "GPU 0 stream 7")
    assert [each.launched_by.start for each in kernels] == [100, 100, 200, 200, 300, 300]
    assert {each.depth for each in kernels} == {0}, "kernels that overlap are not each other's"


def test_projections_that_cross_keep_their_times(timeline, capture):
    generator = random.Random(1)
    expected = {}
    for step in range(200):
        start = 5000 + 10 * step + generator.randrange(50)
        expected[f"r{step}"] = (start, start + generator.randrange(60))
        capture.push_pop(f"r{step}", 10 * step, 10 * step + 5)
        capture.launch(10 * step + 1, *expected[f"r{step}"], stream=step % 3)
    result = timeline.of_recording(capture.close())
    assert {
        each.name: (each.start, each.end) for each in on_lanes(result, "GPU ranges")
    } == expected
    kernels = on_lanes(result, "GPU 0")
    assert sorted((each.start, each.end) for each in kernels) == sorted(expected.values())
