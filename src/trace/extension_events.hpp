// Counters, memory and named objects.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "trace/events.hpp"
#include "trace/value.hpp"

namespace pushpop::trace {

/// One series: a counter, or one field of a counter group. Lives as long as its Source.
struct Counter {
  const Process* process = nullptr;
  std::string name;
  std::string domain;
  std::string unit;
};

struct CounterSample {
  Nanos time_ns = 0;
  const Counter* counter = nullptr;
  Value value;  ///< A number, scaled and with deltas summed; empty if it was unavailable.
};

/// Lives as long as its Source.
struct Heap {
  const Process* process = nullptr;
  std::string name;
  std::string domain;
};

struct MemoryEvent {
  Nanos time_ns = 0;
  const Heap* heap = nullptr;  ///< Null for calls about permissions.
  std::string_view action;     ///< A literal, such as "region_register".
  std::string name;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::uint64_t bytes_in_use = 0;  ///< In the heap, after this event.
};

/// The name that a program gave to a device, context, stream, event or other object.
struct ObjectName {
  const Process* process = nullptr;
  Nanos time_ns = 0;
  std::string_view kind;  ///< A literal, such as "cuda_device", "cuda_stream" or "opencl_event".
  std::uint64_t handle = 0;
  std::string name;
  std::string domain;
};

}  // namespace pushpop::trace
