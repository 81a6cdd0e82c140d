"""Clients that nobody here wrote: NCCL, and Python's nvtx with NumPy."""

import os
import sys

import pytest

NCCL_CALLS = """
import ctypes, sys
nccl = ctypes.CDLL(sys.argv[1])
size, float32, int8 = ctypes.c_size_t, 7, 0
for count in (1000, 24):
    nccl.ncclAllReduce(None, None, size(count), float32, 0, None, None)
nccl.ncclSend(None, size(77), int8, 3, None, None)
"""

NUMPY_PAYLOADS = """
import numpy as np, nvtx
record = np.dtype([("flag", "i1"), ("count", "u8"), ("name", "U4"), ("xy", "f4", 2),
                   ("inner", [("half", "f2")])])
for name, payload in {
    "int": -3, "float": 0.5,
    "scalar": np.array(7, np.int16),
    "text": np.array("分析😀"),
    "list": [1, 2, 3],
    "strings": ("a", "bcd"),
    "matrix": np.arange(4.0).reshape(2, 2),
    "empty": np.array([]),
    "record": np.array((-1, 2**63, "abc", (1.5, 2.5), (0.25,)), record),
    "records": np.array([(1, 2.0), (3, 4.0)], np.dtype([("a", "u1"), ("b", "f8")], align=True)),
}.items():
    with nvtx.annotate(name, domain="numpy", payload=payload):
        pass
"""

PYTHON_COUNTERS = """
import numpy as np, nvtx
domain = nvtx.get_domain("train")
domain.get_counter("loss", float).sample(0.5)
semantics = nvtx.CounterSemantics(unit="tokens", value_type=nvtx.CounterValueType.DELTA)
tokens = domain.get_counter("tokens", int, semantics=semantics)
tokens.batch_submit([5, 6], [domain.get_timestamp(), domain.get_timestamp()])
domain.get_counter("small", np.int16).sample(-4)
domain.get_counter("gpu", np.dtype([("w", "f4"), ("c", "u1")]), scope="node").sample((1.5, 60))
"""


@pytest.fixture
def nccl():
    if not os.environ.get("PUSHPOP_NCCL_LIBRARY"):
        pytest.skip("PUSHPOP_NCCL_LIBRARY does not name a libnccl; ./dev test sets it")
    return os.environ["PUSHPOP_NCCL_LIBRARY"]


def test_nccl_collectives_carry_their_sizes(record, nccl):
    recording = record(sys.executable, "-c", NCCL_CALLS, nccl)
    first, _, send = (line for line in recording.ranges() if "payload" in line)
    assert (first["domain"], first["name"]) == ("NCCL", "ncclAllReduce")
    assert first["payload"]["Message size [bytes]"] == 4000
    assert (send["payload"]["Message size [bytes]"], send["payload"]["Peer rank"]) == (77, 3)

    rows = recording.rows("-r", "payloads", "--sum", "bytes")
    assert {name: row["sum"] for name, row in rows.items()} == {
        "ncclAllReduce": 4096,
        "ncclSend": 77,
    }
    assert rows["ncclSend"]["per_second"] == pytest.approx(77e9 / rows["ncclSend"]["total_ns"])


def test_numpy_values_decode_to_what_they_were(record):
    pytest.importorskip("nvtx")
    recording = record(sys.executable, "-c", NUMPY_PAYLOADS)
    payloads = {line["name"]: line.get("payload") for line in recording.ranges()}
    # Later releases of nvtx attach nothing for an empty array.
    assert payloads.pop("empty") in (None, {"size": 0, "data": []})
    assert payloads == {
        "int": -3,
        "float": 0.5,
        "scalar": 7,
        "text": {"value": "分析😀"},
        "list": {"size": 3, "data": [1, 2, 3]},
        "strings": {"size": 2, "data": ["a", "bcd"]},
        "matrix": {"size": 4, "data": [0, 1, 2, 3]},
        "record": {
            "flag": -1,
            "count": 2**63,
            "name": "abc",
            "xy": [1.5, 2.5],
            "inner": {"half": 0.25},
        },
        "records": {"size": 2, "data": [{"a": 1, "b": 2}, {"a": 3, "b": 4}]},
    }
    assert recording.anomalies() == {}


def test_python_counters(record):
    if not hasattr(pytest.importorskip("nvtx"), "CounterSemantics"):
        pytest.skip("this release of nvtx has no counters")
    recording = record(sys.executable, "-c", PYTHON_COUNTERS)
    rows = recording.rows("-r", "counters")
    last = {name: row["last"] for name, row in rows.items()}
    assert last == {"loss": 0.5, "tokens": 11, "small": -4, "gpu.w": 1.5, "gpu.c": 60}
    assert (rows["tokens"]["unit"], rows["gpu.w"]["scope"]) == ("tokens", "node")
    assert recording.anomalies() == {}
