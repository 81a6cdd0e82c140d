"""Structured payloads, from the NVTX call to `dump`, `stats` and the anomalies."""

import os
import re
import struct

import pytest
from harness import pushpop
from recorder.actor import findings

pytestmark = pytest.mark.sanitize


def payloads(recording):
    return {mark["name"]: mark.get("payload") for mark in recording.events("mark")}


def test_numbers_of_every_width(play):
    def scenario(c):
        import ctypes

        for name, entry_type, data in [
            ("int8", c.INT8, struct.pack("b", -128)),
            ("uint64", c.UINT64, struct.pack("Q", 2**64 - 1)),
            ("small int128", c.INT128, (-5).to_bytes(16, "little", signed=True)),
            ("int128", c.INT128, (-(2**100)).to_bytes(16, "little", signed=True)),
            ("half", c.FLOAT16, struct.pack("3e", -1.5, 65504, 2**-24)),
            ("bfloat", c.BF16, struct.pack("f", 3.25)[2:]),
            ("long double", c.LONG_DOUBLE, bytes(ctypes.c_longdouble(-0.1))),
            ("quad", c.FLOAT128, (0x4000_4 << 108).to_bytes(16, "little")),
            ("bytes", c.BYTE, b"\x00\xff"),
            ("raw", c.RAW, b"\x01\x02"),
        ]:
            c.mark(name, (entry_type, data))

    recording = play(scenario)
    assert payloads(recording) == {
        "int8": -128,
        "uint64": 2**64 - 1,
        "small int128": -5,
        "int128": {"value": str(-(2**100))},
        "half": {"value": [-1.5, 65504, 2**-24]},
        "bfloat": 3.25,
        "long double": -0.1,
        "quad": 2.5,
        "bytes": {"value": "00ff"},
        "raw": {"bytes": "0102"},
    }
    assert recording.anomalies() == {}


def test_strings_in_every_form(play):
    def scenario(c):
        layout = c.schema(
            c.entry("full", c.STRING, detail=4),
            c.entry("utf16", c.UTF16, detail=4),
            c.entry("length", c.UINT32, c.HIDE),
            c.entry("counted", c.UTF32, c.LENGTH_IN_ENTRY, 2),
            c.entry("list", c.STRING, c.TERMINATED, 2),
            c.entry("ended", c.STRING, c.TERMINATED),
            c.entry("registered", c.REGISTERED),
            kind=c.DYNAMIC,
        )
        data = b"ab\xffd" + "😀x\0".encode("utf-16-le") + struct.pack("I", 2)
        data += "分析".encode("utf-32-le") + b"a\0bc\0\0" + b"end\0" + bytes(6)
        c.mark("forms", (layout, data + struct.pack("Q", c.DomainRegisterStringA(0, "known"))))
        c.mark("unsized", (c.STRING, c.SIZE_MAX, b"measured"))
        c.mark("labelled", (c.schema(c.entry("path", c.STRING)), c.SIZE_MAX, b"/a/long/path"))
        c.mark("empty", (c.STRING, b"\0"))

    recording = play(scenario)
    assert payloads(recording) == {
        "forms": {
            "full": "ab\ufffdd",
            "utf16": "😀x",
            "counted": "分析",
            "list": ["a", "bc"],
            "ended": "end",
            "registered": "known",
        },
        "unsized": {"value": "measured"},
        "labelled": {"path": "/a/long/path"},
        "empty": {"value": ""},
    }
    assert recording.anomalies() == {}


def test_arrays_with_dimensions(play):
    def scenario(c):
        matrix = c.schema(
            c.entry("shape", c.UINT8, c.FIXED, 2),
            c.entry("cells", c.INT16, c.LENGTH_IN_ENTRY, 0),
            kind=c.DYNAMIC,
        )
        c.mark("matrix", (matrix, struct.pack("2B6h", 2, 3, *range(6))))
        counted = c.entry("size", c.UINT64), c.entry("data", c.DOUBLE, c.LENGTH_IN_ENTRY, 0)
        c.mark("empty", (c.schema(*counted, kind=c.DYNAMIC), b""))
        apart = c.schema(c.entry("data", c.FLOAT, c.LENGTH_IN_BLOB, 0), kind=c.DYNAMIC)
        c.mark("apart", (c.SIZE, struct.pack("N", 2)), (apart, struct.pack("3f", 1, 2, 3)))

    assert payloads(play(scenario)) == {
        "empty": {"size": 0, "data": []},
        "matrix": {"shape": [2, 3], "cells": [[0, 1, 2], [3, 4, 5]]},
        "apart": {"value": 2, "data": [1, 2]},
    }


def test_enums_flags_and_unions(play):
    def scenario(c):
        late = c.FIRST_STATIC_ID
        access = c.enum({"READ": 1, "WRITE": 2}, size=1, is_flag=1)
        enums = c.schema(c.entry("op", late), c.entry("access", access, c.FIXED, 3))
        c.mark("enums", (enums, struct.pack("i3B", -1, 3, 9, 0)))
        assert c.enum({"SUM": 0, "NONE": -1}, schema_id=late) == late

        members = [c.entry("count", c.INT32), c.entry("ratio", c.DOUBLE)]
        either = c.schema(*members, kind=c.UNION)
        outer = c.schema(c.entry("either", either, detail=1), c.entry("which", c.UINT8))
        c.mark("external", (outer, struct.pack("dB", 0.5, 1)))
        tagged = c.schema(c.entry("tag", c.SELECTOR), *members, kind=c.TAGGED_UNION)
        pair = c.schema(c.entry("pair", tagged, c.FIXED, 2))
        c.mark("internal", (pair, struct.pack("I4xi4xI4xd", 1, -7, 2, 1.5)))

    recording = play(scenario)
    assert payloads(recording) == {
        "enums": {"op": "NONE", "access": ["READ|WRITE", "READ|0x8", 0]},
        "external": {"either": {"ratio": 0.5}, "which": 1},
        "internal": {"pair": [{"count": -7}, {"ratio": 1.5}]},
    }
    assert recording.anomalies() == {}


def test_pointers_offsets_and_deep_copies(play):
    def scenario(c):
        shared = c.address(b"one\0two\0")
        inside = c.schema(c.entry("text", c.STRING, c.POINTER), c.entry("none", c.STRING))
        c.mark("inside", (inside, c.pack("PP", shared + 4, None)), (c.REFERENCED, 8, shared))
        offsets = c.schema(c.entry("a", c.INT32, c.FROM_BASE), c.entry("b", c.INT32, c.FROM_HERE))
        c.mark("offsets", (offsets, struct.pack("QQii", 16, 4, 5, 6)))
        plain = c.schema(c.entry("long", c.STRING), c.entry("wide", c.UTF32))
        c.mark("plain", (plain, c.pack("PP", "x" * 9000, "分析\0".encode("utf-32-le"))))
        inner = c.schema(c.entry("label", c.STRING, c.DEEP_COPY), flags=2)
        deep = c.schema(
            c.entry("n", c.UINT32),
            c.entry("values", c.INT16, c.POINTER | c.DEEP_COPY | c.LENGTH_IN_ENTRY, 0),
            c.entry("inner", inner),
            flags=2,
        )
        c.mark("deep", (deep, c.SIZE_MAX, c.pack("IPP", 2, struct.pack("2h", 8, 9), "far")))

    recording = play(scenario)
    assert payloads(recording) == {
        "inside": {"text": "two", "none": None},
        "plain": {"long": "x" * 9000, "wide": "分析"},
        "offsets": {"a": 5, "b": 6},
        "deep": {"n": 2, "values": [8, 9], "inner": {"label": "far"}},
    }
    assert recording.anomalies() == {}


def test_entries_name_and_colour_a_range_and_the_end_side_wins(play):
    def scenario(c):
        c.NameCategoryA(3, "io")
        layout = c.schema(
            c.entry("name", c.STRING, c.MESSAGE, 8),
            c.entry("color", c.COLOR),
            c.entry("category", c.CATEGORY),
            c.entry("same", c.INT32),
            c.entry("state", c.INT32),
        )
        begin = layout, struct.pack("8sIIii", b"begun", 0xFF00FF00, 1, 7, 0)
        end = layout, struct.pack("8sIIii", b"ended", 0xFFFF0000, 3, 7, 1)
        c.RangePushPayload(0, *c.blobs(begin))
        for _ in range(20_000):  # Into another block.
            c.MarkA("filler")
        c.RangePopPayload(0, *c.blobs(end))
        c.RangeEndPayload(0, c.RangeStartPayload(0, *c.blobs(begin)), *c.blobs(end))
        c.RangePushEx(c.attributes("overridden", begin))
        c.RangePop()

    recording = play(scenario)
    keys = ("name", "color", "category", "payload")
    ended = ["ended", "#FFFF0000", "io", {"same": 7, "state@start": 0, "state": 1}]
    begun = ["begun", "#FF00FF00", 1, {"same": 7, "state": 0}]
    assert [[line[key] for key in keys] for line in recording.ranges()] == [ended, ended, begun]
    assert set(recording.rows()) == {"begun", "ended"}


def test_repeated_pushes_keep_their_own_names_and_bytes(play):
    """All but the first push of a name in a block take the short cut."""

    def scenario(c):
        number = c.entry("n", c.UINT16)
        plain = c.schema(number)
        by_text = c.schema(number, c.entry("name", c.STRING, c.MESSAGE, 4))
        by_handle = c.schema(number, c.entry("name", c.REGISTERED, c.MESSAGE))
        handle = c.DomainRegisterStringA(0, "handle")
        for n in range(1500):
            depths = [
                c.RangePushEx(c.attributes("attributes", (plain, struct.pack("H", n)))),
                c.RangePushPayload(0, *c.blobs((by_text, struct.pack("H4s", n, b"text")))),
                c.RangePushPayload(0, *c.blobs((by_handle, struct.pack("HQ", n, handle)))),
            ]
            assert depths + [c.RangePop() for _ in depths] == [0, 1, 2, 2, 1, 0]

    for options, names in [([], ["attributes", "text", "handle"]), (["--include", "t*"], ["text"])]:
        found = [(r["name"], r["payload"]) for r in play(scenario, options=options).ranges()]
        assert found == [(name, {"n": n}) for n in range(1500) for name in names]


def test_a_fault_counts_once_however_many_blocks_its_range_spans(play):
    def scenario(c):
        short = c.blobs((c.schema(c.entry("n", c.INT64)), b"\1"))
        c.RangePushPayload(0, *short)
        for _ in range(20_000):
            c.MarkA("filler")
        c.RangePopPayload(0, *short)

    assert play(scenario).anomalies() == {"short_payload": 2}


def test_static_ids_belong_to_their_domain_and_forks_inherit_them(play):
    def scenario(c):
        first, second = c.DomainCreateA("first"), c.DomainCreateA("second")
        c.schema(c.entry("a", c.INT8), schema_id=c.FIRST_STATIC_ID, domain=first)
        c.schema(c.entry("b", c.UINT8), schema_id=c.FIRST_STATIC_ID, domain=second)
        c.mark("first", (c.FIRST_STATIC_ID, b"\xff"), domain=first)
        if os.fork() == 0:
            c.mark("second", (c.FIRST_STATIC_ID, b"\xff"), domain=second)
            os._exit(0)
        os.wait()

    assert payloads(play(scenario)) == {"first": {"a": -1}, "second": {"b": 255}}


def test_scopes_and_repeated_names(play):
    def scenario(c):
        gpu = c.scope("/GPU[CUDAID:0]", parent=c.scope("node"))
        c.mark("entry", (c.schema(c.entry("on", c.SCOPE)), struct.pack("Q", gpu)))
        declared = c.schema(c.entry("n", c.UINT8, semantics=c.scope_semantics(gpu)))
        c.mark("declared", (declared, b"\1"), (declared, b"\2"))

    assert payloads(play(scenario)) == {
        "entry": {"on": "node/GPU[CUDAID:0]"},
        "declared": {"n": 1, "n#2": 2, "scope": "node/GPU[CUDAID:0]"},
    }


def bad_input(c, case):
    good, own = c.entry("good", c.INT32), c.FIRST_STATIC_ID
    seven = struct.pack("i", 7)

    def nest(levels, copies):
        layout = c.UINT8
        for _ in range(levels):
            layout = c.schema(*[c.entry("x", layout, offset=1)] * copies)
        return layout

    def unregistered(**options):
        return c.schema(c.entry("x", own), c.entry("good", c.INT32, offset=4), **options)

    blob = {
        "short": lambda: (c.schema(good, c.entry("cut", c.INT64)), seven + b"\1"),
        "empty": lambda: (c.schema(good), b""),
        "huge length": lambda: (
            c.schema(good, c.entry("x", c.INT64, c.FIXED, 2**63), kind=c.DYNAMIC),
            seven,
        ),
        "huge offset": lambda: (c.schema(good, c.entry("x", c.INT8, offset=2**64 - 1)), seven),
        "unknown type": lambda: (unregistered(), seven * 2),
        "cyclic": lambda: (unregistered(schema_id=own), seven * 2),
        "too deep": lambda: (c.schema(good, c.entry("x", nest(40, 1))), seven + bytes(64)),
        "explosive": lambda: (nest(12, 30), bytes(64)),
        "too large": lambda: (c.schema(*[good] * 1025), seven),
        "unregistered": lambda: (own, seven),
        "bad length index": lambda: (
            c.schema(good, c.entry("x", c.INT8, c.LENGTH_IN_ENTRY, 9), kind=c.DYNAMIC),
            seven * 2,
        ),
        "wild pointer": lambda: (c.schema(good, c.entry("x", c.STRING)), c.pack("iP", 7, 8)),
        "unmapped string": lambda: (
            c.schema(good, c.entry("x", c.STRING)),
            c.pack("iP", 7, 0x1234_5678),
        ),
        "pointer elsewhere": lambda: (
            c.schema(good, c.entry("x", c.INT32, c.POINTER)),
            c.pack("iP", 7, seven),
        ),
        "bad handle": lambda: (c.schema(good, c.entry("x", c.REGISTERED)), c.pack("iP", 7, 9999)),
        "null": lambda: (c.schema(good), 4, None),
        "oversized": lambda: (c.schema(good), seven + bytes(8 << 20)),
    }[case]()
    c.mark("mark", blob)


@pytest.mark.parametrize(
    ("case", "kind", "good"),
    [
        ("short", "short_payload", 7),
        ("empty", "short_payload", None),
        ("huge length", "short_payload", 7),
        ("huge offset", "short_payload", 7),
        ("unknown type", "bad_schema", 7),
        ("cyclic", "bad_schema", 7),
        ("too deep", "bad_schema", 7),
        ("explosive", "bad_schema", None),
        ("too large", "bad_schema", None),
        ("unregistered", "bad_schema", None),
        ("bad length index", "bad_schema", 7),
        ("wild pointer", "payload_declined", 7),
        ("unmapped string", "payload_declined", 7),
        ("pointer elsewhere", "payload_declined", 7),
        ("bad handle", "unknown_handle", 7),
        ("null", "short_payload", None),
        ("oversized", "payload_too_large", 7),
    ],
)
def test_bad_input_is_an_anomaly_and_the_rest_survives(play, case, kind, good):
    recording = play(bad_input, case)
    assert list(recording.anomalies()) == [kind]
    assert (payloads(recording)["mark"] or {}).get("good") == good


def test_a_payload_that_the_recorder_cut_is_no_mistake_of_the_programs(play):
    def scenario(c):
        layout = c.schema(
            c.entry("size", c.UINT32), c.entry("data", c.UINT8, c.LENGTH_IN_ENTRY), kind=c.DYNAMIC
        )
        c.RangePushA("send")
        c.mark("mark", (layout, struct.pack("I", 70_000) + bytes(70_000)))
        c.RangePop()

    [finding] = findings(play(scenario))["anomalies"]
    keys = ("kind", "count", "tid", "nearest_range")
    assert [finding[key] for key in keys] == ["payload_too_large", 1, finding["pid"], "send"]


def test_null_arguments_harm_nothing(play):
    def scenario(c):
        for name in """PayloadSchemaRegister PayloadEnumRegister ScopeRegister TimeDomainRegister
            EventBatchSubmit CounterRegister CounterBatchSubmit DomainSyncUserCreate MemHeapRegister
            MemRegionsRegister MemRegionsResize MemRegionsUnregister MemRegionsName
            MemPermissionsAssign""".split():  # noqa: SIM905
            c.call(name, 0, None)
        c.MarkPayload(0, None, 3)
        c.EventSubmit(0, None, 3)
        c.TimerSource(0, 80, 0, None)
        c.TimerSourceWithData(0, 80, 0, None, None)
        c.TimeSyncPointTable(0, 80, 1, None, 3)
        c.MemCudaMarkInitialized(0, 0, 0, None)
        c.CounterSample(0, c.counter("counter"), None, 8)

    assert play(scenario).anomalies() == {"malformed_attributes": 21}


def test_stats_sums_rates_and_groups(play):
    def scenario(c):
        shape = c.schema(c.entry("rows", c.INT64), c.entry("ratio", c.DOUBLE))
        ops = c.enum({"sum": 0, "max": 1}, size=8)
        layout = c.schema(
            c.entry("Size [bytes]", c.UINT64), c.entry("op", ops), c.entry("m", shape)
        )
        for size, op in [(2**60 + 1, 0), (2, 0), (5, 1)]:
            c.RangePushEx(c.attributes("copy", (layout, struct.pack("QQqd", size, op, -1, 0.5))))
            c.RangePop()

    recording = play(scenario)
    rows = recording.stats("-r", "payloads")["rows"]
    sums = {"Size [bytes]": 2**60 + 8, "m.ratio": 1.5, "m.rows": -3}
    assert {row["field"]: row["sum"] for row in rows} == sums

    high, low = recording.stats("-r", "payloads", "--sum", "BYTES", "--group-by", "op")["rows"]
    assert (high["by_op"], high["count"], high["sum"]) == ("max", 1, 5)
    assert (low["by_op"], low["sum"], low["min"], low["max"]) == ("sum", 2**60 + 3, 2, 2**60 + 1)
    last = recording.ranges()[-1]
    assert high["per_second"] == pytest.approx(5e9 / (last["end_ns"] - last["start_ns"]))

    error = pushpop("stats", recording, "-r", "payloads", "--sum", "missing", status=2).stderr
    assert "no payload has a numeric field 'missing'" in error
    assert "'m.rows'" in error and "'op'" not in error
    assert "'op'" in pushpop("stats", recording, "--group-by", "missing", status=2).stderr


def test_the_table_gives_bandwidth_in_powers_of_ten_and_counts_without_exponents(play):
    def scenario(c):
        layout = c.schema(c.entry("bytes", c.UINT64), c.entry("rows", c.UINT64))
        c.RangePushEx(c.attributes("copy", (layout, struct.pack("QQ", 10**6, 2_000_000))))
        c.RangePop()

    recording = play(scenario)
    (row,) = recording.stats("--sum", "bytes")["rows"]
    table = pushpop("stats", recording, "--sum", "bytes").stdout
    number, prefix = re.search(r"([\d.]+) ([kMGTP])B/s", table).groups()
    shown = float(number) * 1000 ** " kMGTP".index(prefix)
    assert shown == pytest.approx(row["per_second"], rel=0.006)
    assert pushpop("stats", recording, "--sum", "rows").stdout.split().count("2000000") == 4
