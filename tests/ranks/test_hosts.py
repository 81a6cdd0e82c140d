"""Recordings of several hosts, which have their own names, boots, clocks and pids."""

import random
import re
import shutil
import time

import pytest
from harness import Recording, program, pushpop, run
from ranks.jobs import need_namespaces
from recorder.actor import ACTOR, exported, stacks

pytestmark = pytest.mark.sanitize

SECOND = 10**9
BARRIER = "mark barrier; push sync; pop; mark late%2c%20op_id%20%3d%201"


def record_hosts(folder, *hosts, options=(), held_up_read=0):
    """Each host is its name, its wall clock's error in seconds, and a script of under 3 s.

    They record to their own disks, under the same pid, and are merged by copying. By the clocks of
    scripted_clock.c they start at the same moment, and have ended by now.
    """
    unshare = need_namespaces("unshare", "-Urmupf", "--mount-proc")
    setup = """mount --bind "$0" /proc/sys/kernel/random/boot_id && hostname "$1" &&
        LD_PRELOAD=$2 "$3" "$4"; true"""
    started = int(time.time()) - 3
    for rank, (host, error, script) in enumerate(hosts):
        boot_id = folder / f"{host}.boot_id"
        boot_id.write_text(host)
        variables = exported(folder / host, "--clock", "monotonic", *options) | {
            "RANK": str(rank),
            "BOOT_SECONDS": str(100 + 5000 * rank),
            "WALL_SECONDS": str(started + error),
            "HELD_UP_READ": str(held_up_read if rank == 0 else 0),
        }
        words = boot_id, host, program("libscripted_clock.so"), ACTOR, script
        run(*unshare, "sh", "-c", setup, *words, env=variables)
        shutil.copytree(folder / host, folder / "all", dirs_exist_ok=True)
    return Recording(folder / "all")


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    script = f"mark begun; repeat 3 {{ sleep 50; {BARRIER} }}"
    return record_hosts(
        tmp_path_factory.mktemp("hosts"),
        ("a", 0, f"mark only_a; {script}"),
        ("b", -5, f"{script}; push stuck; raise 9"),
    )


def gap(job, kind, key, name, *options):
    """The median of how much later host a saw each instance."""
    events = job.events(kind, "--include", name, *options)
    a, b = ([event[key] for event in events if event["host"] == host] for host in "ab")
    return sorted(x - y for x, y in zip(a, b, strict=True))[1]


def test_equal_pids_stay_apart(job):
    events = job.ranges("--include", "sync")
    assert len({event["pid"] for event in events}) == 1
    assert sorted((e["host"], e["rank"]) for e in events) == [("a", 0)] * 3 + [("b", 1)] * 3
    assert {event["rank"] for event in job.ranges("--host", "b")} == {1}
    assert job.rows("-r", "ranks")["sync"]["rank_count"] == 2


def test_wall_clocks_align_hosts_by_default(job):
    assert gap(job, "mark", "start_ns", "barrier") == pytest.approx(5 * SECOND, abs=1000)
    assert job.anomalies() == {"stale_view": 1, "aligned_by_wall_clock": 2}
    assert "aligned by their wall clocks" in pushpop("stats", job).stderr


@pytest.mark.parametrize("read", [1, 2, 3])
def test_a_preemption_between_the_reads_of_two_clocks_moves_no_host(tmp_path, read):
    script = "repeat 3 { mark x }"
    job = record_hosts(tmp_path, ("a", 0, script), ("b", 0, script), held_up_read=read)
    assert gap(job, "mark", "start_ns", "x") == pytest.approx(SECOND, abs=SECOND / 1000)


def test_a_mark_or_a_range_end_aligns_them_better(job):
    assert gap(job, "mark", "start_ns", "barrier", "--align", "barrier") == 0
    assert gap(job, "range", "end_ns", "sync", "--align", "sync") == 0
    assert min(event["start_ns"] for event in job.events("mark", "--align", "sync")) >= 0
    errors = pushpop("stats", job, "--align", "barrier").stderr
    apart_ms = float(re.search(r"'barrier': the wall clocks were up to (\S+) ms", errors)[1])
    assert apart_ms == 5000 and "by their wall clocks" not in errors


def test_the_name_may_lack_pytorchs_suffix(job):
    assert gap(job, "mark", "start_ns", "late,*", "--align", "late") == 0


def test_instances_are_paired_when_rings_and_a_kill_leave_different_ones(tmp_path):
    chance = random.Random(1)
    lengths = [chance.randrange(20, 200) for _ in range(14)]

    def steps(count, chatter):
        """Each host leaves each barrier up to 2 ms late."""
        lates = [chance.randrange(3) for _ in range(count)]
        logs = f"repeat {chatter} {{ mark log }}"
        return "; ".join(
            f"sleep {length + late}; mark barrier; sleep {2 - late}; {logs}"
            for length, late in zip(lengths, lates, strict=False)
        )

    hosts = ("a", 0, steps(14, 100)), ("b", 5, steps(12, 5000) + "; raise 9")
    job = record_hosts(tmp_path, *hosts, options=["--ring", "256K"])
    assert 4 < len(job.events("mark", "--include", "barrier", "--host", "b")) < 12
    errors = pushpop("stats", job, "--align", "barrier").stderr
    assert float(re.search(r"were up to (\S+) ms", errors)[1]) == pytest.approx(5000, abs=2.1)


def test_every_selection_has_the_same_axis(job):
    everything = job.ranges("--align", "barrier")
    for rank in (0, 1):
        part = job.ranges("--align", "barrier", "--ranks", rank, "--exclude", "barrier")
        assert part == [event for event in everything if event["rank"] == rank]


def test_a_host_without_the_event_keeps_its_wall_clock(job):
    assert "b has no 'only_a'" in pushpop("stats", job, "--align", "only_a").stderr
    assert "cannot align by 'x'" in pushpop("stats", job, "--align", "x", status=2).stderr


def test_the_html_report_hands_the_alignment_to_its_commands(job):
    assert '"align":"barrier"' in pushpop("report", job, "--align", "barrier", "-o", "-").stdout


def test_an_export_keeps_the_alignment(job, tmp_path):
    exported = Recording(tmp_path / "job.sqlite")
    pushpop("export", job, "--align", "barrier", "-o", exported)
    marks = exported.events("mark")
    assert {(mark["host"], mark["rank"]) for mark in marks} == {("a", 0), ("b", 1)}
    assert {mark["host"] for mark in exported.events("mark", "--ranks", 1)} == {"b"}
    assert [m["start_ns"] for m in marks] == [
        m["start_ns"] for m in job.events("mark", "--align", "barrier")
    ]
    assert "are fixed" in pushpop("stats", exported, "--align", "barrier", status=2).stderr


def test_stacks_cannot_know_whether_a_rank_elsewhere_lives(job):
    assert [(t["host"], t["alive"]) for t in stacks(job)["threads"]] == [("b", None)]
    assert stacks(job)["threads"][0]["silent_ns"] >= 5 * SECOND
    assert [place["state"] for place in stacks(job)["ranks"]] == ["exited", "unknown"]
    text = pushpop("stacks", job).stdout
    assert float(re.search(r"on another host, no event for (\S+) s: rank 1", text)[1]) >= 5
    assert text.endswith("rank 0 exited, rank 1 in stuck\n")


@pytest.mark.no_sanitize
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_python_and_dask_use_the_same_axis(job):
    import dask
    from python.built import pushpop

    expected = [event["start_ns"] for event in job.events("mark", "--align", "barrier")]
    assert sorted(pushpop.marks(job.path, align="barrier")["start_ns"].to_pylist()) == expected
    with dask.config.set(scheduler="synchronous"):
        frame = pushpop.to_dask(job.path, "marks", align="barrier", slices=3).compute()
    assert sorted(frame.start_ns) == expected
    assert pushpop.to_dask(job.path).npartitions == 2  # Though the pids are equal.
    for ranks in (1, [1], "1-9", range(1, 3)):
        assert set(pushpop.marks(job.path, ranks=ranks)["host"].to_pylist()) == {"b"}
    with pytest.warns(pushpop.AnomalyNote, match="stale_view"):
        assert set(pushpop.marks(job.path, host="b")["rank"].to_pylist()) == {1}
    with pytest.raises(ValueError, match="ranks is empty"):
        pushpop.marks(job.path, ranks=[])
