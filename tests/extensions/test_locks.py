"""The SYNC calls: waits, holds and the contention report."""

import os
import threading
import time

import pytest

pytestmark = pytest.mark.sanitize


def test_contention_is_reported_by_lock(play):
    def scenario(c):
        queue, idle = c.lock("queue", c.DomainCreateA("pool")), c.lock("idle")
        for lock in (queue, idle):
            c.DomainSyncUserAcquireStart(lock)
            c.DomainSyncUserAcquireSuccess(lock)
        c.DomainSyncUserReleasing(idle)

        def give_up():
            c.DomainSyncUserAcquireStart(queue)
            time.sleep(0.01)
            c.DomainSyncUserAcquireFailed(queue)

        threads = [threading.Thread(target=give_up) for _ in range(3)]
        for step in (threading.Thread.start, threading.Thread.join):
            for thread in threads:
                step(thread)
        c.DomainSyncUserReleasing(queue)

    recording = play(scenario)
    rows = recording.stats("-r", "locks")["rows"]
    assert rows == sorted(rows, key=lambda row: -row["wait_ns"])
    idle, queue = sorted(rows, key=lambda row: row["name"])
    keys = ("name", "domain", "acquisitions", "failed")
    assert [queue[key] for key in keys] == ["queue", "pool", 1, 3]
    assert [idle[key] for key in keys] == ["idle", "", 1, 0]
    assert queue["wait_ns"] >= 29_000_000
    assert queue["hold_ns"] >= queue["max_wait_ns"] >= 9_000_000
    assert recording.rows() == {}
    assert recording.anomalies() == {}


def test_recursive_holds_and_a_release_by_another_thread(play):
    def scenario(c):
        lock = c.lock(None)
        for _ in range(100):
            c.DomainSyncUserAcquireStart(lock)
            c.DomainSyncUserAcquireSuccess(lock)
        for _ in range(99):
            c.DomainSyncUserReleasing(lock)
        thread = threading.Thread(target=c.DomainSyncUserReleasing, args=(lock,))
        thread.start()
        thread.join()

    recording = play(scenario)
    holds = [line for line in recording.events("lock") if line["phase"] == "hold"]
    ends = [hold["end_ns"] for hold in holds]
    assert len(holds) == 100
    assert ends == sorted(ends, reverse=True)
    assert recording.anomalies() == {}


def test_a_deadlock_shows_after_the_process_is_gone(play):
    def scenario(c):
        lock = c.lock("stuck")
        c.DomainSyncUserAcquireStart(lock)
        c.DomainSyncUserAcquireSuccess(lock)
        c.DomainSyncUserAcquireStart(lock)
        print("null", flush=True)
        os._exit(0)

    row = play(scenario).rows("-r", "locks")["stuck"]
    assert (row["still_waiting"], row["still_held"]) == (1, 1)


def test_calls_out_of_order_are_counted(play):
    def scenario(c):
        lock = c.lock("lock")
        c.DomainSyncUserReleasing(lock)
        c.DomainSyncUserAcquireFailed(lock)
        c.DomainSyncUserAcquireSuccess(lock)
        c.DomainSyncUserReleasing(lock)
        c.DomainSyncUserAcquireStart(lock)
        c.DomainSyncUserAcquireStart(lock)
        c.DomainSyncUserAcquireFailed(lock)
        c.DomainSyncUserAcquireStart(0)
        c.DomainSyncUserAcquireStart(0xDEAD)

    recording = play(scenario)
    assert recording.anomalies() == {"lock_misuse": 4, "unknown_handle": 2}
    row = recording.rows("-r", "locks")["lock"]
    assert (row["acquisitions"], row["failed"], row["still_waiting"]) == (1, 1, 0)


def test_a_lock_is_no_capture_range(play):
    def scenario(c):
        lock = c.lock("step")
        c.DomainSyncUserAcquireStart(lock)
        c.DomainSyncUserAcquireSuccess(lock)
        c.MarkA("held")
        c.DomainSyncUserReleasing(lock)
        for name in ("first", "second"):
            c.RangePushA("step")
            c.MarkA(name)
            c.RangePop()

    recording = play(scenario, options=["--capture", "step", "--instances", "1"])
    assert [mark["name"] for mark in recording.events("mark")] == ["first"]


def test_a_child_may_destroy_a_lock_that_its_parents_threads_were_using(play):
    def scenario(c):
        lock = c.lock("queue")
        holding, forked = threading.Event(), threading.Event()

        def hold():
            c.DomainSyncUserAcquireStart(lock)
            c.DomainSyncUserAcquireSuccess(lock)
            holding.set()
            forked.wait()
            c.DomainSyncUserReleasing(lock)

        holder = threading.Thread(target=hold)
        holder.start()
        holding.wait()
        if os.fork() == 0:
            c.DomainSyncUserDestroy(lock)
            os._exit(0)
        os.wait()
        forked.set()
        holder.join()

    recording = play(scenario)
    assert recording.rows("-r", "locks")["queue"]["acquisitions"] == 1
    assert recording.anomalies() == {}
