"""What one architecture records, the other reads, with the same result to the byte."""

import json
import signal

import pytest
from harness import ROOT, run
from recorder.actor import pairs, word

pytestmark = pytest.mark.aarch64

NATIVE, AARCH64 = ROOT / "build", ROOT / "build" / "aarch64" / "whole"
RECORDERS = {
    "native": (NATIVE, {}),
    "aarch64": (AARCH64, {}),
    "aarch64 with 64 KiB pages": (AARCH64, {"QEMU_PAGESIZE": "65536"}),
}
WIDE = "größe 𝄞"
SCENE = f"""push outer via=registered domain=d; {pairs(20000)}
    push {word(WIDE)} via=W; sleep 2; pop; start crossing; thread {{ end; mark m i64=-7 }}; join
    fork {{ push child; pop }}; start open"""
ENDINGS = {
    "whole": ([], "end; pop domain=d", 0),
    "killed": ([], "kill_group", -signal.SIGKILL),
    "killed in a ring": (["--ring", "256K"], "kill_group", -signal.SIGKILL),
}
# A char is unsigned on AArch64 only, and a long double has another format.
PAYLOADS = """
import ctypes, sys
import client
client.load(sys.argv[1])
CHAR = 1
client.mark("char", (CHAR, b"\\xff"))
client.mark("long double", (client.LONG_DOUBLE, bytes(ctypes.c_longdouble(-0.1))))
"""


def on_both(*arguments, status=0):
    """The output, which must be the same on both."""
    native, aarch64 = (
        run(build / "bin" / "pushpop", *arguments, status=status, encoding=None)
        for build in (NATIVE, AARCH64)
    )
    assert (native.returncode, native.stdout) == (aarch64.returncode, aarch64.stdout)
    return native.stdout


def dump(recording):
    return [json.loads(line) for line in on_both("dump", recording).splitlines()]


def test_the_builds_are_for_different_machines():
    for build in (NATIVE, AARCH64):
        header = run("readelf", "-h", build / "lib" / "libpushpop-recorder.so").stdout
        assert ("AArch64" in header) == (build == AARCH64)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("recorder", RECORDERS)
def test_a_recording_reads_the_same_on_both(recorder, ending, tmp_path):
    build, env = RECORDERS[recorder]
    options, last, status = ENDINGS[ending]
    recording = tmp_path / "run"
    record = [build / "bin" / "pushpop", "record", "-q", "-o", recording, *options, "--"]
    actor = [build / "programs" / "actor", f"{SCENE}; {last}"]
    run(*record, *actor, env=env, status=status, start_new_session=True)

    events = dump(recording)
    numbered = sorted(event["payload"] for event in events if event.get("name") == "range")
    assert numbered == list(range(numbered[0], 20000)) and (numbered[0] > 0) == bool(options)
    others = {event["name"]: event for event in events if event.get("name") != "range"}
    assert set(others) == {"outer", WIDE, "crossing", "m", "child", "open"}
    assert others["m"]["payload"] == -7
    assert others[WIDE]["end_ns"] - others[WIDE]["start_ns"] > 1_900_000
    unfinished = {name for name, event in others.items() if event.get("unfinished")}
    assert unfinished == ({"outer", "open"} if status else set())

    for report in ("summary", "tree"):
        assert b"outer" in on_both("stats", recording, "-r", report, "--format", "json")
    on_both("check", recording, "--format", "json", status=None)
    timelines = [tmp_path / "native.pftrace", tmp_path / "aarch64.pftrace"]
    for reader, timeline in zip((NATIVE, AARCH64), timelines, strict=True):
        run(reader / "bin" / "pushpop", "export", recording, "-o", timeline)
    assert timelines[0].read_bytes() == timelines[1].read_bytes()


@pytest.mark.parametrize(
    ("build", "python", "char"),
    [(NATIVE, "python3", -1), (AARCH64, AARCH64 / "programs" / "python", 255)],
    ids=["native", "aarch64"],
)
def test_types_that_differ_keep_the_recorders_meaning(build, python, char, tmp_path):
    client = [python, "-B", "-c", PAYLOADS, build / "programs" / "libnvtx_by_name.so"]
    record = [build / "bin" / "pushpop", "record", "-q", "-o", tmp_path / "run", "--"]
    run(*record, *client, cwd=ROOT / "tests" / "extensions")
    found = {mark["name"]: mark["payload"] for mark in dump(tmp_path / "run")}
    assert found == {"char": char, "long double": -0.1}
