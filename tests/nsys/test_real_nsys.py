"""Compares with Nsight Systems itself. Name its command in PUSHPOP_NSYS to run these."""

import os

import pytest
from harness import program, pushpop, run
from nsys.nsys_reports import GPU_REPORTS, NVTX_REPORTS, parse, report, without_ids
from nsys.random_capture import RandomCapture

NSYS = os.environ.get("PUSHPOP_NSYS")
SEEDS = range(int(os.environ.get("PUSHPOP_NSYS_SEEDS", "3")))
pytestmark = pytest.mark.skipif(
    not NSYS, reason="PUSHPOP_NSYS does not name Nsight Systems' command"
)


def assert_same_reports(ours, theirs, names):
    for name in names:
        wanted = parse(run(NSYS, "stats", "-q", "-r", name, "--format", "csv", theirs).stdout)
        assert without_ids(report(ours, name)) == without_ids(wanted), name


def exported(source, tmp_path):
    pushpop("export", source, "-o", tmp_path / "ours.sqlite")
    return tmp_path / "ours.sqlite"


@pytest.mark.parametrize("seed", SEEDS)
def test_fresh_capture_of_a_random_program(tmp_path, seed):
    options = ["-t", "nvtx", "-s", "none", "--cpuctxsw=none", "--export", "sqlite"]
    run(NSYS, "profile", *options, "-o", tmp_path / "run", program("random_ranges"), seed)
    assert_same_reports(tmp_path / "run.sqlite", tmp_path / "run.sqlite", NVTX_REPORTS)


@pytest.mark.parametrize("seed", SEEDS)
def test_nsys_reads_the_export_of_a_recording(record, tmp_path, seed):
    recording = record(program("random_ranges"), seed)
    assert_same_reports(recording, exported(recording, tmp_path), NVTX_REPORTS)


@pytest.mark.parametrize("seed", SEEDS)
def test_gpu_reports_and_their_export(tmp_path, seed):
    path = RandomCapture(tmp_path / "gpu.sqlite", seed, start_end=seed % 2).path
    assert_same_reports(path, path, GPU_REPORTS)
    assert_same_reports(path, exported(path, tmp_path), NVTX_REPORTS + GPU_REPORTS)
