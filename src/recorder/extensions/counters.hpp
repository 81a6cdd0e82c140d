// Counters. Registering one splits it into series, one for each number in it.
#pragma once

#include <nvtx3/nvToolsExtCounters.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "recorder/extensions/registry.hpp"

namespace pushpop::recorder {

inline constexpr std::size_t max_group_series = 1024;

/// The last value of a series: for deltas, their sum. Changed with atomic operations.
struct SeriesState {
  std::uint64_t bits;
  std::uint32_t kind;  ///< A format::NumberKind.
};

struct Series {
  std::uint32_t id;
  bool is_delta;
  bool per_thread;
  bool filtered_out;
  format::Primitive primitive;
  format::NumberKind total_kind;
  std::uint64_t offset;  ///< In a sample.
  mutable SeriesState state;
};

struct KnownCounter : RegistryKey {
  std::span<const Series> series;  ///< Never empty.
  std::uint64_t sample_size;       ///< 0 if it varies.
  std::uint64_t time_domain;
  format::Primitive timestamp;  ///< Of size 0 unless samples hold their own times.
  std::uint64_t timestamp_offset;
};

// counter_registration.cpp
std::uint64_t on_counter_register(nvtxDomainHandle_t domain, const nvtxCounterAttr_t* attributes);

// counter_samples.cpp
void on_sample_int64(nvtxDomainHandle_t domain, std::uint64_t counter, std::int64_t value);
void on_sample_float64(nvtxDomainHandle_t domain, std::uint64_t counter, double value);
void on_sample(nvtxDomainHandle_t domain, std::uint64_t id, const void* value, std::size_t size);
void on_sample_no_value(nvtxDomainHandle_t domain, std::uint64_t id, std::uint8_t reason);
void on_counter_batch_submit(nvtxDomainHandle_t domain, const nvtxCounterBatch_t* given);

struct Thread;
void record_fault(Thread& thread, format::Fault fault);

}  // namespace pushpop::recorder
