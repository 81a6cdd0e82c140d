"""Calls NVTX's C interface from a test's scenario. Structs are spelt as `struct` formats."""

import ctypes
import struct

# Entry types.
INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, UINT64 = range(11, 19)
FLOAT, DOUBLE, LONG_DOUBLE, SIZE, ADDRESS = range(19, 24)
BYTE, INT128, UINT128, FLOAT16, FLOAT128, BF16 = 32, 33, 34, 42, 45, 50
CATEGORY, COLOR, SCOPE, STRING, UTF16, UTF32, REGISTERED = 68, 69, 70, 75, 77, 78, 80
SELECTOR, REFERENCED, RAW = 100, 1022, 1023
# Entry flags.
POINTER, FROM_BASE, FROM_HERE, DEEP_COPY, HIDE, MESSAGE = 2, 4, 8, 1 << 8, 1 << 9, 1 << 10
FIXED, TERMINATED, LENGTH_IN_ENTRY, LENGTH_IN_BLOB = 0x10, 0x20, 0x30, 0x40
TIMESTAMP = 2 << 10
BEGIN, END, INSTANT = (TIMESTAMP | role << 12 for role in (1, 2, 3))
# Schema kinds, and the rest.
STATIC, DYNAMIC, UNION, TAGGED_UNION = 1, 2, 3, 4
DELTA, NORMALIZE = 2 << 4, 2
FIRST_STATIC_ID = 1 << 24
SIZE_MAX = 2**64 - 1

library = None
called = set()
kept = []


def load(path):
    global library
    library = ctypes.CDLL(path)


def address(data):
    """The address of a copy of the text or bytes, with a zero after it. Numbers pass through."""
    if data is None or isinstance(data, int):
        return data or 0
    kept.append(ctypes.create_string_buffer(data.encode() if isinstance(data, str) else data))
    return ctypes.addressof(kept[-1])


def pack(layout, *values):
    """struct.pack, except that each P takes what `address` takes."""
    codes = layout.replace(" ", "")
    values = [address(v) if code == "P" else v for code, v in zip(codes, values, strict=True)]
    return struct.pack(layout + "0P", *values)


def __getattr__(name):
    """`client.MarkA("x")` calls nvtxMarkA."""
    function = getattr(library, "nvtx" + name)
    returns_depth = "Push" in name or "Pop" in name
    function.restype = ctypes.c_int if returns_depth else ctypes.c_uint64
    if name == "DomainIsEnabled":
        function.restype = ctypes.c_uint8

    def convert(value):
        if isinstance(value, float):
            return ctypes.c_double(value)
        if isinstance(value, str) and name.endswith("W"):
            return ctypes.c_wchar_p(value)
        return ctypes.c_uint64(address(value))

    def call(*arguments):
        called.add("nvtx" + name)
        return function(*map(convert, arguments))

    return call


def call(name, *arguments):
    return __getattr__(name)(*arguments)


def function_address(name):
    return ctypes.cast(getattr(library, name), ctypes.c_void_p).value


def timer(origin=12345):
    library.test_timer_with_origin.restype = ctypes.c_int64
    return library.test_timer_with_origin(ctypes.c_void_p(origin))


def processor_counter():
    library.test_processor_counter.restype = ctypes.c_int64
    return library.test_processor_counter()


def time_semantics(time_domain, then=None):
    return pack("IHHP Q", 24, 2, 1, then, time_domain)


def scope_semantics(scope, then=None):
    return pack("IHHP Q", 24, 1, 1, then, scope)


def counter_semantics(flags=0, unit=None, scale=(1, 1), then=None):
    return pack("IHHP QPQQ qqq", 72, 5, 2, then, flags, unit, *scale, 0, 0, 0)


def entry(name, entry_type, flags=0, detail=0, offset=0, semantics=None):
    return pack("QQPPQQPP", flags, entry_type, name, None, detail, offset, semantics, None)


def schema(*entries, kind=STATIC, size=0, pack_align=0, flags=0, schema_id=0, domain=0):
    """Members that `fieldMask` leaves out hold garbage, as they do in real clients."""
    mask = 0b111100 | (size and 1 << 6) | (pack_align and 1 << 7) | (schema_id and 1 << 8)
    optional = [value or 0xBAD for value in (size, pack_align, schema_id)]
    body = b"".join(entries)
    attributes = pack("QPQQPN NNQ", mask, 0xBAD, kind, flags, body, len(entries), *optional)
    return call("PayloadSchemaRegister", domain, attributes)


def enum(constants, size=4, is_flag=0, schema_id=0, domain=0):
    entries = b"".join(pack("Pqb", name, value, is_flag) for name, value in constants.items())
    mask = 0b11100 | (schema_id and 1 << 5)
    attributes = pack("QPPNNQ", mask, 0xBAD, entries, len(constants), size, schema_id)
    return call("PayloadEnumRegister", domain, attributes)


def scope(path, parent=0, scope_id=0, domain=0):
    return call("ScopeRegister", domain, pack("NPQQ", 32, path, parent, scope_id))


def time_domain(timestamp_type=0, rate=0, scope=0, start=0, domain=0):
    attributes = pack("QQQQqQ", scope, timestamp_type, 0, 0, rate, start)
    return call("TimeDomainRegister", domain, attributes)


def blobs(*parts):
    """The array and the count, from (schema, bytes) or (schema, size, bytes or address)."""
    parts = [part if len(part) == 3 else (part[0], len(part[1]), part[1]) for part in parts]
    return b"".join(pack("QNP", *part) for part in parts), len(parts)


def attributes(name, *parts):
    array, count = blobs(*parts)
    payload_type = 0xDFBD0009 if parts else 0
    return pack("HHI iI Ii P iP", 3, 48, 0, 0, 0, payload_type, count, array, 1, name)


def mark(name, *parts, domain=0):
    call("DomainMarkEx", domain, attributes(name, *parts))


def submit_batch(schema_id, events, scope=0, flexible=(None, 0), domain=0):
    batch = pack("QNPQQ PNN", schema_id, len(events), events, scope, 0, *flexible, 0)
    call("EventBatchSubmit", domain, batch)


def counter(name, schema_id=INT64, semantics=None, scope=0, counter_id=0, domain=0, about=None):
    attributes = pack("NQPPQPQ", 56, schema_id, name, about, scope, semantics, counter_id)
    return call("CounterRegister", domain, attributes)


def counter_batch(counter_id, samples, times=(), flags=0, domain=0):
    stamps = struct.pack(f"{len(times)}q", *times)
    batch = pack("QPNQPN", counter_id, samples, len(samples), flags, stamps or None, len(stamps))
    call("CounterBatchSubmit", domain, batch)


def lock(name, domain=0):
    return call("DomainSyncUserCreate", domain, pack("HHiP", 3, 16, 1 if name else 0, name))


def heap(name, base, size, domain=0):
    extent = pack("NP", size, base)
    description = pack("HHI II NP II P", 0x102, 48, 0, 1, 1, 16, extent, 0, 1, name)
    return call("MemHeapRegister", domain, description)


def extents(regions):
    return len(regions), 16, b"".join(pack("NP", size, base) for base, size in regions)


def allocate(heap_handle, *regions, domain=0):
    """Registers (address, size) pairs and returns their handles."""
    handles = (ctypes.c_uint64 * len(regions))()
    out = ctypes.addressof(handles)
    batch = pack("HHIP NNP P", 0x102, 48, 1, heap_handle, *extents(regions), out)
    call("MemRegionsRegister", domain, batch)
    return list(handles)


def resize(*regions, domain=0):
    call("MemRegionsResize", domain, pack("HHI NNP", 0x102, 32, 1, *extents(regions)))


def release(*references, by_handle=False, domain=0):
    array = struct.pack(f"{len(references)}Q", *references)
    batch = pack("HHI NNP", 0x102, 32, 2 if by_handle else 1, len(references), 8, array)
    call("MemRegionsUnregister", domain, batch)


def name_region(base, name, domain=0):
    element = pack("IIPPII", 1, 1, base, name, 0, 0)
    call("MemRegionsName", domain, pack("HHI NNPN", 0x102, 40, 0, 1, 32, element, 0))
