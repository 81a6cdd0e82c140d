// What a viewer shows of a selected event, beside its name, domain and times.
// Each function calls `take(name, value)` for every argument.
#pragma once

#include <cstdint>
#include <string>

#include "export/event_text.hpp"
#include "export/timeline/gpu_lanes.hpp"
#include "trace/source.hpp"

namespace pushpop::exports {

void label_arguments(const trace::Label& label, const auto& take) {
  if (has_category(label)) take("category", category_value(label));
  if (label.color) take("color", trace::Value{color_text(*label.color)});
}

void event_arguments(const trace::Batch& batch, const trace::Mark& mark, const auto& take) {
  if (mark.payload != trace::no_payload) take("payload", batch.payloads[mark.payload]);
}

/// Flags come as `true`, where every other value is a trace::Value.
void event_arguments(const trace::Batch& batch, const trace::Range& range, const auto& take) {
  if (range.payload != trace::no_payload) take("payload", batch.payloads[range.payload]);
  if (range.unfinished) take("unfinished", true);
  if (range.clipped) take("clipped", true);
}

void event_arguments(const trace::Batch& batch, const trace::AsyncRange& range, const auto& take) {
  event_arguments(batch, static_cast<const trace::Range&>(range), take);
  if (range.kind == trace::AsyncKind::deferred) take("deferred", true);
  if (const std::string_view phase = lock_phase(range.kind); !phase.empty()) {
    take("phase", trace::Value{std::string(phase)});
  }
  take("tid", trace::Value{std::int64_t(range.thread->tid)});
  if (range.end_thread != nullptr) {
    take("end_tid", trace::Value{std::int64_t(range.end_thread->tid)});
  }
}

void event_arguments(const GpuSlice& slice, const auto& take) {
  for (const trace::Field& field : slice.arguments) take(field.name, field.value);
  if (slice.unfinished) take("unfinished", true);
  if (slice.clipped) take("clipped", true);
}

}  // namespace pushpop::exports
