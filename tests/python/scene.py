"""Two processes and several threads, with every attribute that becomes a column."""

import os
import struct
import sys
import threading
from pathlib import Path

import nvtx

sys.path.insert(0, str(Path(__file__).parent.parent / "extensions"))
import client as c

c.load(sys.argv[1])
steps = int(sys.argv[2])


def finish(request):
    c.NameOsThreadA(threading.get_native_id(), b"loader")
    with nvtx.annotate("read", domain="io", category="disk", color="red", payload=2.5):
        nvtx.end_range(request)


nvtx.push_range("epoch")
thread = threading.Thread(target=finish, args=[nvtx.start_range("request", domain="io")])
thread.start()
thread.join()
for name in ("a*b", "axb", "[x]\\", '分析😀,"\n', ""):
    with nvtx.annotate(name, category=7):
        nvtx.mark("tick", payload=2**62 + 1)
point = c.schema(c.entry("x", c.INT64), c.entry("y", c.INT64), size=16)
c.mark("point", (point, struct.pack("qq", 3, 4)))
depth = c.counter("depth", semantics=c.counter_semantics(c.DELTA, "items"))
c.CounterSampleInt64(0, depth, 5)
c.CounterSampleNoValue(0, depth, 2)
lock = c.lock("lock")
c.DomainSyncUserAcquireStart(lock)
c.DomainSyncUserAcquireSuccess(lock)
c.DomainSyncUserReleasing(lock)

child = os.fork()
for step in range(steps if child else 10):
    nvtx.push_range("step")
    if step % 1000 == 0:
        nvtx.mark("checkpoint")
        c.CounterSampleInt64(0, depth, 1)
    nvtx.pop_range()
if child:
    os.waitpid(child, 0)
    nvtx.pop_range()
    nvtx.push_range("open")
