"""Real Open MPI, MPICH and torchrun."""

import os
import shutil
from pathlib import Path

import pytest
from harness import PUSHPOP, Recording, program, pushpop, run
from ranks.jobs import on_loopback, ranks_of, verdicts

MPIS = {
    "ompi-c": ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe"],
    "mpich": ["mpiexec.mpich", "-localhost", "127.0.0.1"],
}


@pytest.fixture(params=MPIS)
def mpi(request):
    launcher, trainer = MPIS[request.param], program(f"trainer_{request.param}")
    if not (trainer.exists() and shutil.which(launcher[0])):
        pytest.skip(f"{launcher[0]} is not installed")
    return [*on_loopback(), *launcher, "-n", 4], trainer


def test_ranks_share_a_directory_and_a_second_job_stays_out(mpi, tmp_path):
    mpirun, trainer = mpi
    job = Recording(tmp_path / "job")
    of_a_container = {"RANK": "0", "WORLD_SIZE": "1"}
    first = run(*mpirun, PUSHPOP, "record", "-o", job, "--", trainer, env=of_a_container)
    assert first.stderr.count("pushpop:") == 1
    assert ranks_of(job) == [0, 1, 2, 3] and job.anomalies() == {}
    assert {event["host"] for event in job.ranges()} == {os.uname().nodename}
    found = verdicts(job)
    assert (found["load_batch"], found["all_reduce"]) == ((2, "slowest"), (2, "waited_for"))
    steps = job.ranges("--include", "step", "--ranks", 0)
    cuts = [step["start_ns"] + (step["end_ns"] - step["start_ns"]) // 2 for step in steps]
    found = verdicts(job, "--include", "all_reduce", "--from", cuts[0], "--to", cuts[2])
    assert found == {"all_reduce": (2, "waited_for")}

    before = job.dump()
    second = run(*mpirun, PUSHPOP, "record", "-o", job, "--", trainer, status=None)
    assert second.returncode != 0 and "already holds a recording" in second.stderr
    assert job.dump() == before

    run(*mpirun, PUSHPOP, "record", "-f", "--ranks", "1,3", "-o", job, "--", trainer)
    assert ranks_of(job) == [1, 3] and job.rows()["step"]["count"] == 6


def test_a_killed_rank_shows_where_the_others_waited_for_it(mpi, tmp_path):
    mpirun, trainer = mpi
    run(PUSHPOP, "record", "-o", tmp_path, "--", *mpirun, trainer, "die", status=None)
    headline = pushpop("stacks", tmp_path).stdout.splitlines()[-1]
    assert headline == "3 ranks in all_reduce, rank 2 in load_batch"
    # With the collective alone, as when only the library is annotated.
    for ranks in ("0-3", "0,2"):
        found = verdicts(Recording(tmp_path), "--include", "all_reduce", "--ranks", ranks)
        assert found == {"all_reduce": (2, "waited_for")}


def test_torchrun(tmp_path):
    if not (torchrun := os.environ.get("PUSHPOP_TORCHRUN")):
        pytest.skip("PUSHPOP_TORCHRUN names no torchrun whose Python has nvtx")
    options = ["--nproc-per-node=3", "--master-addr=127.0.0.1"]
    command = [*on_loopback(), torchrun, *options, Path(__file__).parent / "torch_trainer.py"]
    # As inside one task of srun, whose rank the workers inherit.
    environment = {"SLURM_PROCID": "7", "GLOO_SOCKET_IFNAME": "lo"}
    result = pushpop("record", "-o", tmp_path, "--", *command, env=environment)
    assert result.stderr.count("load_batch") == 1
    job = Recording(tmp_path)
    assert ranks_of(job) == [0, 1, 2] and job.anomalies() == {}
    assert verdicts(job) == {"load_batch": (1, "slowest"), "all_reduce": (1, "waited_for")}
