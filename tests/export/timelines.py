"""Reads both timeline formats by their viewers' rules, and fails where a viewer would misread."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal

from harness import pushpop
from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as proto


@dataclass
class Slice:
    name: str
    domain: str
    start: int
    end: int
    pid: int
    tid: int | None
    lane: str  # The name of its track; empty on a thread's own.
    depth: int
    args: dict
    launched_by: "Slice | None" = None


@dataclass
class Timeline:
    slices: list = field(default_factory=list)
    processes: dict = field(default_factory=dict)  # Titles by pid.
    threads: dict = field(default_factory=dict)  # Titles by tid.
    counters: dict = field(default_factory=lambda: defaultdict(list))  # By title and unit.

    def __getitem__(self, name):
        [only] = [each for each in self.slices if each.name == name]
        return only


def argument_value(annotation):
    if annotation.dict_entries:
        return {entry.name: argument_value(entry) for entry in annotation.dict_entries}
    if annotation.array_values:
        return [argument_value(element) for element in annotation.array_values]
    return getattr(annotation, annotation.WhichOneof("value"))


def resolved_events(trace, tracks):
    """Yields (time, track, name, domain, event), and fills `tracks`."""
    for packet in trace.packet:
        assert packet.trusted_packet_sequence_id == 1
        if packet.sequence_flags & proto.TracePacket.SEQ_INCREMENTAL_STATE_CLEARED:
            names, domains = {0: ""}, {}
            default_track = packet.trace_packet_defaults.track_event_defaults.track_uuid
        if packet.HasField("interned_data"):
            names |= {each.iid: each.name for each in packet.interned_data.event_names}
            domains |= {each.iid: each.name for each in packet.interned_data.event_categories}
        if packet.HasField("track_descriptor"):
            assert packet.track_descriptor.uuid not in tracks
            tracks[packet.track_descriptor.uuid] = packet.track_descriptor
        if packet.HasField("track_event"):
            event = packet.track_event
            assert packet.timestamp < 2**63, "Perfetto drops negative times"
            assert not event.name, "names are interned"
            domain = ",".join(domains[iid] for iid in event.category_iids)
            track = tracks[event.track_uuid or default_track]
            yield packet.timestamp, track, names[event.name_iid], domain, event


def read_perfetto(data):
    timeline, tracks, stacks = Timeline(), {}, defaultdict(list)
    arrow_starts, arrow_ends = {}, {}
    events = resolved_events(proto.Trace.FromString(data), tracks)
    for time, track, name, domain, event in sorted(events, key=lambda each: each[0]):
        stack = stacks[track.uuid]
        if event.type == event.TYPE_COUNTER:
            assert track.HasField("counter")
            is_bytes = track.counter.unit == track.counter.UNIT_SIZE_BYTES
            unit = "bytes" if is_bytes else track.counter.unit_name
            timeline.counters[track.name, unit].append((time, event.double_counter_value))
        elif event.type == event.TYPE_SLICE_END:
            stack.pop().end = time
        else:
            assert len(stack) < 255, "Perfetto drops slices this deep"
            owner = tracks[track.parent_uuid or track.uuid]
            pid, tid = owner.process.pid or owner.thread.pid, owner.thread.tid or None
            args = {each.name: argument_value(each) for each in event.debug_annotations}
            added = Slice(name, domain, time, time, pid, tid, track.name, len(stack), args)
            timeline.slices.append(added)
            if event.type == event.TYPE_SLICE_BEGIN:
                stack.append(added)
            arrow_starts |= dict.fromkeys(event.flow_ids, added)
            arrow_ends |= dict.fromkeys(event.terminating_flow_ids, added)
    assert not any(stacks.values())
    join_arrows(arrow_starts, arrow_ends)
    for track in tracks.values():
        if track.HasField("process"):
            add_title(timeline.processes, track.process.pid, track.process.process_name)
        if track.HasField("thread"):
            add_title(timeline.threads, track.thread.tid, track.thread.thread_name)
    return timeline


def read_chrome(data):
    timeline, stacks, open_async = Timeline(), defaultdict(list), defaultdict(list)
    arrow_ends = {"s": {}, "f": {}}
    events = json.loads(data, parse_float=Decimal, parse_constant=reject)["traceEvents"]
    for event in sorted(events, key=lambda event: event.get("ts", -1)):
        phase, name, pid, tid = event["ph"], event["name"], event["pid"], event["tid"]
        args = json.loads(json.dumps(event.get("args", {}), default=float))
        time = int(event.get("ts", 0) * 1000)
        assert time >= 0
        if name == "process_name" and phase == "M":
            add_title(timeline.processes, pid, args["name"])
        elif phase == "M":
            add_title(timeline.threads, tid, args["name"])
        elif phase == "C":
            [(unit, value)] = args.items()
            timeline.counters[name, "" if unit == "value" else unit].append((time, value))
        elif phase in arrow_ends:
            arrow_ends[phase][event["id"]] = stacks[tid][-1]
        elif phase == "e":
            open_async[pid, event["cat"], name, event["id2"]["local"]].pop().end = time
        else:
            end = time + int(event.get("dur", 0) * 1000)
            lane = timeline.threads.get(tid, "")
            lane = lane if lane.startswith(("GPU", "CUDA")) else "async" if phase == "b" else ""
            added = Slice(name, event["cat"], time, end, pid, tid, lane, 0, args)
            timeline.slices.append(added)
            if phase == "b":
                open_async[pid, event["cat"], name, event["id2"]["local"]].append(added)
            elif phase == "X":
                stack = stacks[tid]
                stack[:] = [each for each in stack if each.end > time]
                assert all(end <= each.end for each in stack), "a thread's events must nest"
                added.depth = len(stack)
                stack.append(added)
    assert not any(open_async.values())
    join_arrows(arrow_ends["s"], arrow_ends["f"])
    return timeline


def reject(constant):
    raise AssertionError(f"{constant} is not JSON")


def add_title(titles, number, title):
    assert number not in titles, "a viewer would merge the two"
    titles[number] = title


def join_arrows(starts, ends):
    assert starts.keys() == ends.keys()
    for arrow, work in ends.items():
        work.launched_by = starts[arrow]


class Format:
    def __init__(self, name):
        self.name = name
        self.read = {"perfetto": read_perfetto, "chrome": read_chrome}[name]

    def of_scene(self, scene):
        return self.read(scene.write(self.name))

    def of_recording(self, recording, *options):
        arguments = ["export", recording, "-o", "-", "--format", self.name, *options]
        return self.read(pushpop(*arguments, encoding=None).stdout)
