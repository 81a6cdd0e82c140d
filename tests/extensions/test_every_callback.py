"""One program calls all 105 NVTX functions, and each call has its effect."""

import os
import struct
import threading

import pytest
from harness import program, run

pytestmark = pytest.mark.sanitize

OBJECTS = {
    "CuDevice": "cuda_device",
    "CuContext": "cuda_context",
    "CuStream": "cuda_stream",
    "CuEvent": "cuda_event",
    "CudaDevice": "cuda_device",
    "CudaStream": "cuda_stream",
    "CudaEvent": "cuda_event",
    "ClDevice": "opencl_device",
    "ClContext": "opencl_context",
    "ClCommandQueue": "opencl_command_queue",
    "ClMemObject": "opencl_memory_object",
    "ClSampler": "opencl_sampler",
    "ClProgram": "opencl_program",
    "ClEvent": "opencl_event",
}


def every_call(c, objects):
    def event(name=None, category=0, registered=None):
        message = (3, registered) if registered else (1, name)
        return c.pack("HHI iI Ii Q iP", 3, 48, category, 0, 0, 0, 0, 0, *message)

    def core():
        c.Initialize(None)
        c.NameCategoryA(1, "narrow")
        c.NameCategoryW(2, "wide")
        c.NameOsThreadA(os.getpid(), "main")
        c.MarkEx(event("MarkEx", 1))
        c.MarkA("MarkA")
        c.MarkW("MarkW")
        for start in (c.RangeStartEx(event("StartEx", 2)), c.RangeStartA("StartA")):
            c.RangeEnd(start)
        c.RangeEnd(c.RangeStartW("StartW"))
        depths = [c.RangePushEx(event("PushEx")), c.RangePushA("PushA"), c.RangePushW("PushW")]
        assert depths + [c.RangePop() for _ in depths] == [0, 1, 2, 2, 1, 0]

        def worker():
            c.NameOsThreadW(threading.get_native_id(), "worker")
            c.MarkA("on worker")

        thread = threading.Thread(target=worker)
        thread.start()
        thread.join()

    def domains():
        narrow, wide = c.DomainCreateA("narrow"), c.DomainCreateW("wide")
        c.DomainNameCategoryA(narrow, 1, "first")
        c.DomainNameCategoryW(wide, 1, "second")
        c.DomainMarkEx(narrow, event(None, 1, c.DomainRegisterStringA(narrow, "DomainMark")))
        start = c.DomainRangeStartEx(wide, event(None, 1, c.DomainRegisterStringW(wide, "Start")))
        c.DomainRangeEnd(wide, start)
        c.DomainRangePushEx(narrow, event("DomainPush"))
        c.DomainDestroy(narrow)  # Other copies of the handle go on working.
        assert c.DomainRangePop(narrow) == 0
        resource = c.DomainResourceCreate(wide, c.pack("HHi Q iP", 3, 32, 0x40003, 99, 1, "queue"))
        assert resource != 0
        c.DomainResourceDestroy(resource)

    def names():
        for number, name in enumerate(kind + width for kind in objects for width in "AW"):
            c.call("Name" + name, number, name)

    def locks():
        lock = c.lock("mutex")
        c.DomainSyncUserAcquireStart(lock)
        c.DomainSyncUserAcquireFailed(lock)
        c.DomainSyncUserAcquireStart(lock)
        c.DomainSyncUserAcquireSuccess(lock)
        c.DomainSyncUserReleasing(lock)
        c.DomainSyncUserDestroy(lock)

    def payloads():
        assert c.DomainIsEnabled(0) == 1
        kind = c.enum({"seven": 7})
        layout = c.schema(c.entry("name", c.STRING, c.MESSAGE, 8), c.entry("kind", kind))
        status = c.blobs((c.schema(c.entry("status", c.INT8)), b"\1"))

        def named(name):
            return c.blobs((layout, struct.pack("8si", name, 7)))

        c.MarkPayload(0, *named(b"MarkP"))
        assert [c.RangePushPayload(0, *named(b"PushP")), c.RangePopPayload(0, *status)] == [0, 0]
        c.RangeEndPayload(0, c.RangeStartPayload(0, *named(b"StartP")), *status)

    def deferred():
        point, table, factor = c.time_domain(rate=10**9), c.time_domain(), c.time_domain()
        timer, with_data = c.time_domain(), c.time_domain()
        c.TimerSource(0, timer, 0, c.function_address("test_timer"))
        c.TimerSourceWithData(0, with_data, 0, c.function_address("test_timer_with_origin"), 7)
        c.MarkA("before")
        now, readings = c.TimestampGet(), {timer: c.timer(), with_data: c.timer(7)}
        c.MarkA("after")
        c.TimeSyncPoint(0, point, 1, 5, now)
        c.TimeSyncPointTable(0, table, 1, struct.pack("4q", 0, now - 10, 2, now + 10), 2)
        c.TimestampConversionFactor(0, factor, 1, 3.0, 0, now - 30)
        for clock, reading in (readings | {point: 5, table: 1, factor: 10}).items():
            at = c.entry("at", c.INT64, c.INSTANT, semantics=c.time_semantics(clock))
            layout = c.schema(at, c.entry("name", c.STRING, c.MESSAGE, 8))
            c.EventSubmit(0, *c.blobs((layout, struct.pack("q8s", reading, b"single"))))
        c.submit_batch(layout, struct.pack("q8s", reading, b"batch") * 2, c.scope("device"))

    def counters():
        counter = c.counter("level", c.DOUBLE)
        c.CounterSampleInt64(0, counter, 1)
        c.CounterSampleFloat64(0, counter, 2.5)
        c.CounterSample(0, counter, struct.pack("d", 3), 8)
        c.CounterSampleNoValue(0, counter, 2)
        c.counter_batch(counter, struct.pack("d", 5), [c.TimestampGet()])

    def memory():
        heap = c.heap("pool", 0x1000, 256)
        [region, _] = c.allocate(heap, (0x1000, 16), (0x1040, 8))
        c.resize((0x1000, 32))
        c.name_region(0x1000, "buffer")
        initialized = c.pack("HHI NNP", 0x102, 32, 1, *c.extents([(0x1000, 4)]))
        c.MemCudaMarkInitialized(0, 0, 0, initialized)
        own = c.MemPermissionsCreate(0, 1)
        device = c.MemCudaGetDeviceWidePermissions(0, 2)
        handles = {own, device, c.MemCudaGetProcessWidePermissions(0)}
        assert len(handles - {0, c.SIZE_MAX}) == 3
        access = c.pack("IIP", 3, 2, region)
        c.MemPermissionsAssign(0, c.pack("HHIP NNPN", 0x102, 48, 0, own, 1, 16, access, 0))
        c.MemCudaSetPeerAccess(0, device, 5, 1)
        c.MemPermissionsBind(0, own, 1, 2)
        c.MemPermissionsUnbind(0, 1)
        c.MemPermissionsReset(0, own)
        c.MemPermissionsDestroy(0, own)
        c.release(0x1000)
        c.MemHeapReset(0, heap)
        c.MemHeapUnregister(0, heap)

    for part in (core, domains, names, locks, payloads, deferred, counters, memory):
        part()
    return sorted(c.called)


def test_every_callback_has_its_effect(play):
    recording = play(every_call, list(OBJECTS))
    symbols = run("nm", "-D", "--defined-only", program("libnvtx_by_name.so")).stdout.split()
    assert recording.returned == sorted(name for name in symbols if name.startswith("nvtx"))
    assert len(recording.returned) == 105
    assert recording.anomalies() == {}

    def lines(kind, *keys):
        return [tuple(line.get(key) for key in keys) for line in recording.events(kind)]

    marks = lines("mark", "name", "domain", "category", "thread_name", "payload")
    assert marks[:6] == [
        ("MarkEx", "", "narrow", "main", None),
        ("MarkA", "", None, "main", None),
        ("MarkW", "", None, "main", None),
        ("on worker", "", None, "worker", None),
        ("DomainMark", "narrow", "first", "main", None),
        ("MarkP", "", None, "main", {"kind": "seven"}),
    ]
    assert lines("range", "name", "domain", "category", "style", "depth", "payload") == [
        ("StartEx", "", "wide", "start_end", None, None),
        ("StartA", "", None, "start_end", None, None),
        ("StartW", "", None, "start_end", None, None),
        ("PushEx", "", None, "push_pop", 0, None),
        ("PushA", "", None, "push_pop", 1, None),
        ("PushW", "", None, "push_pop", 2, None),
        ("Start", "wide", "second", "start_end", None, None),
        ("DomainPush", "narrow", None, "push_pop", 0, None),
        ("PushP", "", None, "push_pop", 0, {"kind": "seven", "status": 1}),
        ("StartP", "", None, "start_end", None, {"kind": "seven", "status": 1}),
    ]
    assert not any(line.get("unfinished") for line in recording.dump())

    named = [(kind, name + width) for name, kind in OBJECTS.items() for width in "AW"]
    assert sorted(lines("name", "handle", "kind", "name")) == sorted(
        [(hex(number), *pair) for number, pair in enumerate(named)]
        + [(hex(99), "cuda_stream", "queue")]
    )

    phases = ("failed_wait", "wait", "hold")
    assert lines("lock", "name", "phase") == [("mutex", phase) for phase in phases]

    times = dict(lines("mark", "name", "start_ns"))
    late = [line for line in recording.events("mark") if line["name"] in ("single", "batch")]
    assert sorted((line["name"], str(line.get("payload"))) for line in late) == (
        [("batch", "{'scope': 'device'}")] * 2 + [("single", "None")] * 5
    )
    assert all(times["before"] - 5000 < line["start_ns"] < times["after"] + 5000 for line in late)

    assert lines("counter", "name", "value") == [("level", v) for v in (1, 2.5, 3, None, 5)]

    assert lines("memory", "action", "name", "size_bytes", "bytes_in_use") == [
        ("heap_register", "pool", 256, 0),
        ("region_register", "", 16, 16),
        ("region_register", "", 8, 24),
        ("region_resize", "", 32, 40),
        ("region_name", "buffer", 32, 40),
        ("region_initialized", "", 4, None),
        ("permissions_create", "", 0, None),
        ("permissions_device_wide", "", 0, None),
        ("permissions_process_wide", "", 0, None),
        ("permissions_assign", "", 32, None),
        ("permissions_peer_access", "", 0, None),
        ("permissions_bind", "", 0, None),
        ("permissions_unbind", "", 0, None),
        ("permissions_reset", "", 0, None),
        ("permissions_destroy", "", 0, None),
        ("region_unregister", "", 32, 8),
        ("heap_reset", "pool", 256, 0),
        ("heap_unregister", "pool", 256, 0),
    ]
    details = dict(lines("memory", "action", "details"))
    own = details["permissions_create"]["permissions"]
    assert details["permissions_assign"] == {"permissions": own, "flags": 3}
    assert details["permissions_bind"] == {"permissions": own, "flags": 2, "scope": 1}
    assert details["permissions_peer_access"]["device"] == 5
