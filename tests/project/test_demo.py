import pytest
from harness import program, run


@pytest.mark.sanitize
def test_the_demo_shows_threads_domains_payloads_and_ranges_across_threads(record):
    recording = record(program("demo"))
    assert recording.result.stdout == run(program("demo")).stdout
    assert recording.anomalies() == {}
    assert {(row["domain"], name): row["count"] for name, row in recording.rows().items()} == {
        **{("train", name): 64 for name in ("step", "wait for data", "forward", "backward")},
        **{("data", name): 64 for name in ("load batch", "read", "decode", "queued")},
    }

    ranges = recording.ranges()
    assert {line["thread_name"] for line in ranges} == {"trainer", "loader 0", "loader 1"}
    steps = [line for line in ranges if line["name"] == "step"]
    assert [line["payload"] for line in steps] == list(range(64))
    assert {line["end_tid"] for line in ranges if line["name"] == "queued"} == {steps[0]["tid"]}
    losses = [line["payload"] for line in recording.events("mark") if line["name"] == "loss"]
    assert losses[-1] < losses[0] / 2
