"""senders.hpp, recorded. The same pipelines are built with CCCL and with stdexec."""

import pytest
from harness import program


def built(name):
    if not program(name).exists():
        need = "PUSHPOP_STDEXEC_INCLUDE_DIR" if "stdexec" in name else "nvcc and CCCL"
        pytest.skip(f"{name} was not built: it needs {need}; see cmake/Senders.cmake")
    return program(name)


@pytest.fixture(params=["cccl", "stdexec"])
def pipeline(request, record):
    return lambda case: record(built(f"senders_{request.param}"), case)


def story(recording):
    """Every event in order: +name opens a range, -name closes it, and the rest are marks."""
    events = []
    for line in recording.dump():
        if line["type"] == "mark":
            events.append((line["start_ns"], line["name"]))
        elif line["type"] == "range":
            assert not line.get("unfinished")
            events += [(line["start_ns"], "+" + line["name"]), (line["end_ns"], "-" + line["name"])]
    return " ".join(text for _, text in sorted(events, key=lambda event: event[0]))


LONG = "a name too long for a short string"
STORIES = {
    "nested": "1 +a 2 +b 3 -b 4 -a value destroy",
    "call_form": "+a +b 1 -b -a value destroy",
    "composed": "+a +b 1 -b -a +a +b 1 -b -a value destroy",
    "error": "+a -a error 7 destroy",
    "stopped": "+a -a stopped destroy",
    "destroyed": "+a +b destroy -b -a",
    "skipped_push": "+a 1 -a value destroy",
    "unmatched": "+outside +a +b -a 1 value destroy -b -outside",
    "inner_pipeline": "+a +b +c -c 1 -b 2 -a value destroy",
    "connected_twice": f"+{LONG} -{LONG} value destroy +{LONG} -{LONG} value destroy",
    "interleaved": "+a +b a -a b -b value",
    "transparent": "+a +b -b -a +c -c value destroy +d -d",
}


@pytest.mark.parametrize("case", STORIES)
def test_each_range_closes_once_and_in_its_place(pipeline, case):
    recording = pipeline(case)
    assert story(recording) == STORIES[case]
    assert recording.anomalies() == {}


def test_domain_colour_payload_and_style(pipeline):
    a, b = pipeline("options").ranges()
    assert (a["domain"], a["style"], a["payload"]) == ("lib", "start_end", 2**64 - 1)
    assert a["color"] == "#FF102030"
    assert (b["domain"], b["style"], b["payload"]) == ("", "push_pop", 0.5)


def test_a_range_follows_its_work_to_another_thread(pipeline):
    recording = pipeline("other_thread")
    start_end, push_pop = recording.ranges()
    assert start_end["end_tid"] != start_end["tid"]
    assert push_pop["unfinished"]
    assert "pop_without_push" not in recording.anomalies()


def test_the_example(record):
    recording = record(built("example_senders"))
    assert recording.result.stdout == "4 8\n"
    counts = {name: row["count"] for name, row in recording.rows().items()}
    assert counts == {"request": 2, "read": 2, "decode": 2}


@pytest.mark.gpu
def test_on_a_stream_a_range_times_the_launch_unless_it_ends_on_the_host(record):
    recording = record(built("senders_cccl"), "on_stream", options=["--gpu"])
    assert recording.result.stdout == "3 1 1024\n"
    launch, work, _bulk = recording.ranges()
    assert (launch["name"], work["name"]) == ("launch", "work")
    spins = [k for k in recording.events("gpu") if k["end_ns"] - k["start_ns"] >= 19e6]
    assert len(spins) == 4
    assert work["start_ns"] < spins[3]["start_ns"] < spins[3]["end_ns"] < work["end_ns"]
    assert launch["end_ns"] < spins[1]["end_ns"]
