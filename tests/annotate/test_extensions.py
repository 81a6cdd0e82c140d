"""What counters and described structs hand to a tool that has NVTX's extensions."""

import json
import struct

from harness import program, run

# NVTX's entry types, as formats of the struct module.
NUMBERS = {11: "b", 12: "B", 13: "h", 15: "i", 18: "Q", 19: "f", 20: "d"}
INT128, STRING = 33, 75


def calls(scene):
    tool = {"NVTX_INJECTION64_PATH": str(program("libannotate_extension_tool.so"))}
    found = {}
    for line in run(program("annotate_scenes"), scene, env=tool).stdout.splitlines():
        kind, *arguments = json.loads(line)
        found.setdefault(kind, []).append(arguments)
    return found


def decode(schemas, kind, data, count=0):
    if kind == STRING:
        return data[:count].decode() if count else "a pointer"
    if count:
        size = schemas[kind][1] if kind in schemas else struct.calcsize(NUMBERS[kind])
        return [decode(schemas, kind, data[i * size :]) for i in range(count)]
    if kind in NUMBERS:
        return struct.unpack_from(NUMBERS[kind], data)[0]
    entries = schemas[kind][2:]
    assert all(offset != 0 for _, _, offset, _ in entries[1:]), "NVTX would compute this offset"
    return {name: decode(schemas, of, data[offset:], n) for name, of, offset, n in entries}


def test_a_struct_is_registered_once_for_each_domain_and_decodes_to_its_members():
    found = calls("structs")
    schemas = {number: rest for number, *rest in found["schema"]}
    assert [schema[0] for schema in schemas.values()] == ["Point", "Transfer", "Point", "Packed"]
    transfer = {
        "urgent": 1,
        "bytes": 2**64 - 1,
        "level": -3,
        "tag": "full",
        "path": "a pointer",
        "shape": [1, 2, 3, 4],
        "origin": {"x": -1, "y": 0.5},
        "corners": [{"x": 1, "y": 1.5}, {"x": 2, "y": 2.5}],
    }
    assert {
        name: decode(schemas, kind, bytes.fromhex(data)) for name, kind, data in found["blob"]
    } == {
        "transfer": transfer,
        "changed": transfer | {"bytes": 1},
        "point": {"x": 3, "y": 4.5},
        "packed": {"kind": 7, "share": 0.25},
    }


def test_a_128_bit_integer_is_sent_whole():
    whole = (-(2**100)).to_bytes(16, "little", signed=True).hex()
    assert calls("wide_payloads") == {"blob": [["int128", INT128, whole]]}


def test_call_sites_share_one_counter_for_each_domain_and_name():
    found = calls("counters")
    assert [
        (name, unit, [value for of, value in found["sample"] if of == number])
        for number, name, unit in found["counter"]
    ] == [
        ("depth", "requests", [0, 5, -1, 5]),
        ("depth", "", [0.5, 1.5]),
        ("queue 0", "", [0]),
        ("queue 1", "", [1]),
        ("huge", "", [2**64 - 1]),
    ]
