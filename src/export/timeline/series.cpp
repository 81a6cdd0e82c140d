#include "export/timeline/series.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/names.hpp"

namespace pushpop::exports {
namespace {

void offer_sample(const SeriesKey& key, trace::Nanos time_ns, const trace::Value& value,
                  const SampleSink& take) {
  const std::optional<double> number = trace::as_number(value);
  if (number && std::isfinite(*number)) take(key, time_ns, *number);
}

void offer_payload(const SeriesKey& key, trace::Nanos time_ns, const trace::Value& payload,
                   const SampleSink& take) {
  offer_sample(key, time_ns, payload, take);
  if (const auto* fields = std::get_if<trace::Object>(&payload.data)) {
    for (const trace::Field& field : *fields) {
      offer_payload({.process = key.process, .mark = key.mark + '.' + field.name}, time_ns,
                    field.value, take);
    }
  }
}

Series describe_series(const SeriesKey& key) {
  if (key.counter != nullptr) {
    std::string title = analysis::qualified_name(key.counter->domain, key.counter->name);
    if (!key.counter->scope.empty()) title += fmt::format(" [{}]", key.counter->scope);
    return {key.process, title, key.counter->unit};
  }
  if (key.heap != nullptr) {
    const std::string name = key.heap->name.empty() ? "heap" : key.heap->name;
    return {key.process, analysis::qualified_name(key.heap->domain, name) + " in use", "bytes"};
  }
  return {key.process, key.mark, ""};
}

}  // namespace

void for_each_sample(const trace::Batch& batch, bool plot_marks, const SampleSink& take) {
  const trace::Process* const process = batch.thread->process;
  for (const trace::CounterSample& sample : batch.counter_samples) {
    offer_sample({.process = process, .counter = sample.counter}, sample.time_ns, sample.value,
                 take);
  }
  for (const trace::MemoryEvent& event : batch.memory_events) {
    if (event.heap == nullptr) continue;
    take({.process = process, .heap = event.heap}, event.time_ns, double(event.bytes_in_use));
  }
  if (!plot_marks) return;
  for (const trace::Mark& mark : batch.marks) {
    if (mark.payload == trace::no_payload) continue;
    const trace::Label& label = batch.labels[mark.label];
    offer_payload({.process = process, .mark = analysis::qualified_name(label.domain, label.name)},
                  mark.time_ns, batch.payloads[mark.payload], take);
  }
}

SeriesList::SeriesList(const FirstSamples& first_samples) {
  struct Entry {
    Series series;
    trace::Nanos first_ns;
    const SeriesKey* key;
  };
  std::vector<Entry> entries;
  entries.reserve(first_samples.size());
  for (const auto& [key, first_ns] : first_samples) {
    entries.push_back({describe_series(key), first_ns, &key});
  }
  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
    return std::tie(a.series.process->index, a.series.title, a.first_ns) <
           std::tie(b.series.process->index, b.series.title, b.first_ns);
  });

  std::map<std::pair<const trace::Process*, std::string>, int> uses;
  for (Entry& entry : entries) {
    const int use = ++uses[{entry.series.process, entry.series.title}];
    if (use > 1) entry.series.title += fmt::format(" #{}", use);
    indexes_[*entry.key] = series_.size();
    series_.push_back(std::move(entry.series));
  }
}

}  // namespace pushpop::exports
