"""Random schemas, encoded here, recorded, and decoded by pushpop."""

import struct

import pytest

pytestmark = pytest.mark.sanitize


def random_payloads(c, seed, count):
    import collections
    import random

    rng = random.Random(seed)
    # `make` gives (value, bytes); `fixed` says that their size never varies.
    Type = collections.namedtuple("Type", "id align fixed make")
    codes = dict(zip("bBhHiIqQfd", range(c.INT8, c.DOUBLE + 1), strict=True))

    def number(code):
        size = struct.calcsize(code)

        def make():
            if code in "fd":
                value = rng.randint(-(2**20), 2**20) / 8
            else:
                value = struct.unpack(code, rng.randbytes(size))[0]
            return value, struct.pack(code, value)

        return Type(codes[code], size, True, make)

    def enumeration():
        size = rng.choice([1, 2, 4, 8])
        constants = {f"c{value}": value for value in rng.sample(range(200), 3)}

        def make():
            name = rng.choice(list(constants))
            return name, constants[name].to_bytes(size, "little")

        return Type(c.enum(constants, size), size, True, make)

    def element(depth, dynamic):
        choice = rng.random()
        if choice < 0.3 and depth < 4:
            return record(depth + 1, dynamic and rng.random() < 0.5)
        return enumeration() if choice < 0.4 else number(rng.choice(list(codes)))

    def repeat(item, length):
        made = [item.make() for _ in range(length)]
        return [value for value, _ in made], b"".join(data for _, data in made)

    def text(limit):
        return "".join(rng.choices('aé分😀"\\', k=rng.randint(0, limit)))

    def members(index, depth, dynamic):
        """One or two (type, flags, detail, align, make); `make` sees the previous value."""
        shape = rng.choice(["one", "one", "array", "text"] + ["counted", "ended"] * dynamic)
        if shape == "one":
            item = element(depth, dynamic)
            return [(item.id, 0, 0, item.align, lambda _: item.make())]
        if shape in ("text", "ended"):
            flags, units = (0, 3) if shape == "text" else (c.TERMINATED, 0)

            def make_text(_):
                value = text(3)
                padded = value.ljust(units, "\0") if units else value + "\0"
                return value, padded.encode("utf-32-le")

            return [(c.UTF32, flags, units, 4, make_text)]
        item, length = element(depth, False), rng.randint(1, 3)
        if shape == "array":
            return [(item.id, c.FIXED, length, item.align, lambda _: repeat(item, length))]
        return [
            (c.UINT16, 0, 0, 2, lambda _: (n := rng.randint(0, 3), struct.pack("H", n))),
            (item.id, c.LENGTH_IN_ENTRY, index, item.align, lambda n: repeat(item, n)),
        ]

    def record(depth, dynamic):
        cap = rng.choice([0, 0, 1, 2, 4])
        fields = []
        for _ in range(rng.randint(1, 4)):
            fields += members(len(fields), depth, dynamic)
        aligns = [min(field[3], cap or 8) for field in fields]
        explicit = not dynamic and rng.random() < 0.4
        gaps = [rng.randint(0, 3) if explicit else 0 for _ in fields]
        offsets = [0] * len(fields)

        def make():
            values, data, previous = {}, b"", None
            for index, field in enumerate(fields):
                data += rng.randbytes(gaps[index] if explicit else -len(data) % aligns[index])
                offsets[index] = len(data) if explicit else 0
                previous, encoded = field[4](previous)
                values[f"f{index}"] = previous
                data += encoded
            return values, data + rng.randbytes(-len(data) % max(aligns))

        size = len(make()[1])
        entries = [c.entry(f"f{i}", *field[:3], offsets[i]) for i, field in enumerate(fields)]
        kind = c.DYNAMIC if dynamic else c.STATIC
        schema = c.schema(*entries, kind=kind, size=rng.choice([0, size]), pack_align=cap)
        return Type(schema, max(aligns), not dynamic, make)

    expected = []
    for _ in range(count):
        layout = record(0, rng.random() < 0.5)
        value, data = layout.make()
        size = c.SIZE_MAX if layout.fixed and rng.random() < 0.3 else len(data)
        c.mark("random", (layout.id, size, data))
        expected.append(value)
    return expected


@pytest.mark.parametrize("seed", [1, 2])
def test_what_was_encoded_is_decoded(play, seed):
    recording = play(random_payloads, seed, 400)
    assert [mark["payload"] for mark in recording.events("mark")] == recording.returned
    assert recording.anomalies() == {}
