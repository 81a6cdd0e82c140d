#include "export/timeline/survey.hpp"

#include <algorithm>
#include <limits>

#include "export/event_text.hpp"

namespace pushpop::exports {
namespace {

struct alignas(64) SurveyPart {
  std::uint64_t events = 0;
  trace::Nanos earliest_ns = std::numeric_limits<trace::Nanos>::max();
  trace::Nanos latest_ns = std::numeric_limits<trace::Nanos>::min();
  SeriesList::FirstSamples first_samples;

  void add(trace::Nanos start_ns, trace::Nanos end_ns, std::uint64_t count = 1) {
    events += count;
    earliest_ns = std::min(earliest_ns, start_ns);
    latest_ns = std::max(latest_ns, end_ns);
  }

  void add_spans(const auto& spans) {
    for (const auto& span : spans) add(span.start_ns, drawn_end_ns(span));
  }

  void add_series(const SeriesKey& key, trace::Nanos time_ns) {
    trace::Nanos& first_ns = first_samples.try_emplace(key, time_ns).first->second;
    first_ns = std::min(first_ns, time_ns);
  }
};

}  // namespace

Survey take_survey(const trace::Source& source, bool plot_marks) {
  trace::Scan scan{.payloads = plot_marks};
  std::vector<SurveyPart> parts(scan.workers);
  scan.take = [&](unsigned worker, const trace::Batch& batch) {
    SurveyPart& part = parts[worker];
    part.add_spans(batch.ranges);
    part.add_spans(batch.async_ranges);
    for (const trace::Mark& mark : batch.marks) part.add(mark.time_ns, mark.time_ns);
    for_each_sample(batch, plot_marks, [&](const SeriesKey& key, trace::Nanos time_ns, double) {
      part.add(time_ns, time_ns);
      part.add_series(key, time_ns);
    });
  };
  Survey survey{.plots_marks = plot_marks, .anomalies = source.scan(scan)};

  SurveyPart whole;
  for (const SurveyPart& part : parts) {
    whole.add(part.earliest_ns, part.latest_ns, part.events);
    for (const auto& [key, first_ns] : part.first_samples) whole.add_series(key, first_ns);
  }
  if (source.has_gpu_records()) {
    for (const trace::Process& process : source.processes()) {
      source.scan_gpu(process, [&](const trace::GpuBatch& batch) {
        whole.add_spans(batch.work);
        whole.add_spans(batch.calls);
      });
    }
  }
  if (whole.events != 0) {
    survey.events = whole.events;
    survey.earliest_ns = whole.earliest_ns;
    survey.latest_ns = whole.latest_ns;
  }
  survey.series = SeriesList(whole.first_samples);
  return survey;
}

}  // namespace pushpop::exports
