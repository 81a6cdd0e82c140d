import pytest
from harness import Recording
from nsys.nsys_export import Export


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    from python.built import SCENE, STEPS, pushpop

    path = tmp_path_factory.mktemp("python") / "scene"
    pushpop.testing.record([*SCENE, str(STEPS)], path, env={"RANK": "3"})
    return Recording(path)


@pytest.fixture(scope="session")
def capture(tmp_path_factory):
    """GPU work of every kind, in two processes that use the same correlation ids."""
    export = Export(tmp_path_factory.mktemp("python") / "capture.sqlite")
    for export.pid, export.tid in ((7, 70), (8, 80)):
        export.push_pop("step", 0, 100)
        export.launch(10, 20, 50, "gemm", graphNodeId=2**40)
        export.work("MEMCPY", export.call(20, 21), 50, 60, bytes=5 << 32, copyKind=1)
        export.work("MEMSET", export.call(30, 31), 60, 70, bytes=8)
        export.work("GRAPH_TRACE", export.call(40, 41), 70, 80)
        export.kernel(999, 80, 90, "orphan")
        export.tid += 1
        export.launch(50, 90, 95, "backward")
    return Recording(export.close())
