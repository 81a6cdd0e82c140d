// Counters: one for each domain and name, however many call sites sample it.
#pragma once

#include <atomic>
#include <cstdint>

#include "annotate_events.hpp"
#include "annotate_registry.hpp"

#ifdef PUSHPOP_DETAIL_EXTENSIONS
namespace pushpop::detail {
inline namespace PUSHPOP_DETAIL_MODE {

PUSHPOP_DETAIL_LOCAL inline std::uint64_t register_counter(nvtxDomainHandle_t domain,
                                                           const char* name, std::uint64_t type,
                                                           const char* unit) noexcept {
  nvtxSemanticsCounter_t semantics{};
  semantics.header = {sizeof semantics, NVTX_SEMANTIC_ID_COUNTERS_V1, NVTX_COUNTER_SEMANTIC_VERSION,
                      nullptr};
  semantics.flags =
      NVTX_COUNTER_FLAG_VALUETYPE_ABSOLUTE | NVTX_COUNTER_FLAG_INTERPOLATION_UNTIL_NEXT;
  semantics.unit = unit;
  semantics.unitScaleNumerator = 1;
  semantics.unitScaleDenominator = 1;

  nvtxCounterAttr_t counter{};
  counter.structSize = sizeof counter;
  counter.schemaId = type;
  counter.name = name;
  counter.scopeId = NVTX_SCOPE_CURRENT_SW_PROCESS;
  counter.semantics = &semantics.header;
  return nvtxCounterRegister(domain, &counter);
}

/// 0 if the tool does not take counters.
template <typename Domain>
PUSHPOP_DETAIL_LOCAL __attribute__((noinline)) std::uint64_t find_counter(SiteCache* cache,
                                                                          Text name,
                                                                          std::uint64_t type,
                                                                          Text unit) noexcept {
  static Registry<std::uint64_t> counters;
  auto* entry = counters.get(name.view(), type, [&](const char* terminated_name) {
    return unit.with_c_string([&](const char* terminated_unit) {
      return detail::register_counter(detail::domain_handle<Domain>(), terminated_name, type,
                                      terminated_unit);
    });
  });
  if (entry == nullptr || entry->value == 0) return 0;
  if (cache != nullptr) cache->handle.store(&entry->value, std::memory_order_release);
  return entry->value;
}

template <typename Domain>
PUSHPOP_DETAIL_INLINE std::uint64_t counter_id(SiteCache* cache, Text name, std::uint64_t type,
                                               Text unit) noexcept {
  const void* id = cache != nullptr ? cache->handle.load(std::memory_order_acquire) : nullptr;
  if (id != nullptr) return *static_cast<const std::uint64_t*>(id);
  return detail::find_counter<Domain>(cache, name, type, unit);
}

/// False if the tool does not take counters.
template <typename Domain, typename T>
PUSHPOP_DETAIL_INLINE bool send_sample(SiteCache* cache, Text name, T value, Text unit) noexcept {
  auto* const domain = detail::domain_handle<Domain>();
  const Payload number = detail::number_payload(value);
  std::uint64_t id = 0;
  if constexpr (std::is_floating_point_v<T> || sizeof(T) > sizeof(std::int64_t)) {
    id = detail::counter_id<Domain>(cache, name, NVTX_PAYLOAD_ENTRY_TYPE_DOUBLE, unit);
    if (id != 0) nvtxCounterSampleFloat64(domain, id, static_cast<double>(value));
  } else if (number.kind == Payload::Kind::uint64 && number.uint64 > INT64_MAX) {
    id = detail::counter_id<Domain>(nullptr, name, NVTX_PAYLOAD_ENTRY_TYPE_UINT64, unit);
    if (id != 0) nvtxCounterSample(domain, id, &number.uint64, sizeof number.uint64);
  } else {
    // One type for all other integers, so that an int here and a size_t there are one counter.
    id = detail::counter_id<Domain>(cache, name, NVTX_PAYLOAD_ENTRY_TYPE_INT64, unit);
    if (id != 0) nvtxCounterSampleInt64(domain, id, static_cast<std::int64_t>(value));
  }
  return id != 0;
}

}  // namespace PUSHPOP_DETAIL_MODE
}  // namespace pushpop::detail
#endif
