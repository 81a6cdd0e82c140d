"""Threads, signal handlers and forks lose nothing, and `errno` is kept."""

from harness import program


def test_every_round_is_recorded(record):
    recording = record(program("extensions_stress"), timeout=60)
    pid, rounds, children = map(int, recording.result.stdout.split())

    def only_row(report, *options):
        [row] = recording.stats("-r", report, *options)["rows"]
        return row

    assert recording.anomalies() == {}
    assert recording.rows()["round"]["count"] == rounds + children
    assert only_row("locks")["acquisitions"] == rounds + children
    total = only_row("counters", "--pid", pid)
    assert (total["count"], total["last"]) == (rounds, rounds)
    heap = only_row("memory", "--pid", pid)
    assert (heap["allocations"], heap["unreleased_bytes"]) == (rounds, 0)
