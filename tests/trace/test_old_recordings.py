"""A recording made when its format was new stays readable for good. Never make it again.

version1.tar.xz has four jobs: one that exited (with a thread, a fork and two mistakes), one that
was killed, a ring that has wrapped (over marks named filler...), and a --capture window.
"""

import json
import tarfile
from pathlib import Path

import pytest
from harness import Recording
from recorder.actor import names, stacks

HERE = Path(__file__).parent


@pytest.fixture
def version1(tmp_path):
    with tarfile.open(HERE / "version1.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (tmp_path / Path(member.name).name).write_bytes(archive.extractfile(member).read())
    return Recording(tmp_path)


def test_its_events(version1):
    expected = (HERE / "version1.jsonl").read_text("utf-8").splitlines()
    lines = version1.dump("--exclude", "filler*")
    # Later versions of dump may add fields.
    for line, old in zip(lines, map(json.loads, expected), strict=True):
        assert old.items() <= line.items()
        assert (line.get("clipped"), line.get("unfinished")) == (
            old.get("clipped"),
            old.get("unfinished"),
        )


def test_its_anomalies_and_stacks(version1):
    assert version1.anomalies() == {
        "pop_without_push": 1,
        "range_left_open": 1,
        "ring_overwritten": 10,
    }
    found = stacks(version1)
    assert [names(t["open"]) for t in found["threads"] if t["open"]] == [
        ["left_open"],
        ["step", "load"],
    ]
    assert names(found["start_end"]) == ["pending"]
