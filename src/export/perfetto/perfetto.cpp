#include "export/perfetto/perfetto.hpp"

#include <algorithm>
#include <vector>

#include "export/perfetto/batch_encoder.hpp"
#include "export/perfetto/gpu_encoder.hpp"
#include "export/text.hpp"
#include "export/timeline/gpu.hpp"

namespace pushpop::exports {
namespace perfetto {
namespace {

/// Joins encoded batches, in the scan's order, into a file.
class BatchJoiner {
 public:
  BatchJoiner(const Survey& survey, const Identities& identities, Lanes& lanes, std::FILE* file)
      : identities_(identities), lanes_(lanes), file_(file), glue_(survey.origin_ns()) {}

  void add(const trace::Batch& batch, EncodedBatch& encoded) {
    end_ranges_not_enclosing(batch);
    thread_ = batch.thread;
    for (const EncodedBatch::LooseSlice& slice : encoded.loose_slices) {
      const Uuid lane = lanes_.place(*slice.group, slice.start_ns, slice.end_ns, glue_);
      encoded.packets.move_to_lane(slice.after_begin, lane);
      encoded.packets.move_to_lane(slice.after_end, lane);
    }
    write_glue();

    const std::string_view bytes = encoded.packets.bytes();
    std::size_t written = 0;
    for (const EncodedBatch::EnclosingEnd& end : encoded.enclosing_ends) {
      if (open_.empty() || !same_range(open_.back(), *end.range)) continue;  // It is on a lane.
      write_text(file_, bytes.substr(written, end.offset - written));
      written = end.offset;
      end_innermost();
      write_glue();
    }
    write_text(file_, bytes.substr(written));
    open_.insert(open_.end(), encoded.left_open.rbegin(), encoded.left_open.rend());
  }

  void finish() {
    while (!open_.empty()) end_innermost();
    write_glue();
  }

 private:
  static bool same_range(const trace::Range& a, const trace::Range& b) {
    return a.start_ns == b.start_ns && a.end_ns == b.end_ns && a.depth == b.depth;
  }

  void end_ranges_not_enclosing(const trace::Batch& batch) {
    const auto is_innermost = [&](const trace::Range& range) {
      return same_range(range, open_.back());
    };
    while (!open_.empty() &&
           (batch.thread != thread_ ||
            std::none_of(batch.enclosing.begin(), batch.enclosing.end(), is_innermost))) {
      end_innermost();
    }
  }

  void end_innermost() {
    glue_.add_event(EventType::slice_end, open_.back().end_ns,
                    thread_track(identities_.of(*thread_).tid));
    open_.pop_back();
  }

  void write_glue() {
    write_text(file_, glue_.bytes());
    glue_.clear();
  }

  const Identities& identities_;
  Lanes& lanes_;
  std::FILE* file_;
  Packets glue_;  ///< What goes between and into batches: new lanes, and ends that had to wait.
  const trace::Thread* thread_ = nullptr;
  std::vector<trace::Range> open_;  ///< On that thread's track, outermost first.
};

void describe_tracks(const trace::Source& source, const Survey& survey,
                     const Identities& identities, std::FILE* file) {
  Packets packets(survey.origin_ns());
  packets.start_sequence(default_track);
  for (const trace::Process& process : source.processes()) {
    packets.describe_process(identities.of(process), process.command);
  }
  for (const trace::Thread& thread : source.threads()) {
    packets.describe_thread(identities.of(thread));
  }
  const std::vector<Series>& series = survey.series.all();
  for (std::size_t index = 0; index < series.size(); ++index) {
    const Uuid parent = process_track(identities.of(*series[index].process).pid);
    packets.describe_series(series_track(index), parent, series[index]);
  }
  write_text(file, packets.bytes());
}

}  // namespace
}  // namespace perfetto

void write_perfetto(const trace::Source& source, const Survey& survey,
                    const analysis::AttributionOptions& gpu, std::FILE* file) {
  Identities identities(source);
  perfetto::describe_tracks(source, survey, identities, file);

  perfetto::Lanes lanes;
  perfetto::BatchJoiner joiner(survey, identities, lanes, file);
  trace::Scan scan{.order = trace::Order::forward};
  std::vector<perfetto::BatchEncoder> encoders(scan.workers, {survey, identities});
  scan.take = [&](unsigned worker, const trace::Batch& batch) { encoders[worker].encode(batch); };
  scan.commit = [&](unsigned worker, const trace::Batch& batch) {
    joiner.add(batch, encoders[worker].result());
  };
  source.scan(scan);
  joiner.finish();

  perfetto::GpuEncoder gpu_encoder(survey.origin_ns(), identities, lanes, file);
  draw_gpu(source, gpu, gpu_encoder);
  gpu_encoder.flush();
}

}  // namespace pushpop::exports
