// nsys's rule for a range's parent: the shortest range on its thread that contains it.
#pragma once

#include <algorithm>
#include <vector>

#include "analysis/summary.hpp"
#include "trace/events.hpp"

namespace pushpop::analysis::nsys {

/// The order in which a Containment takes ranges.
template <typename A, typename B>
bool opens_before(const A& a, const B& b) {
  return a.start_ns != b.start_ns ? a.start_ns < b.start_ns : a.end_ns > b.end_ns;
}

/// Whether the GPU reports take it. As a rule they leave out those that end on another thread.
inline bool is_projected(const trace::AsyncRange& range, bool all_threads) {
  return is_start_end(range) && range.whole() && range.thread != nullptr &&
         (all_threads || range.end_thread == nullptr || range.end_thread->tid == range.thread->tid);
}

/// Takes one thread's ranges, and keeps a Context for each while it is open.
template <typename Context>
class Containment {
 public:
  void clear() { open_.clear(); }

  /// The parent's context, or null. It is valid until the next call.
  Context* find_parent(trace::Nanos start_ns, trace::Nanos end_ns) {
    while (!open_.empty() && open_.back().end_ns < start_ns) open_.pop_back();
    if (!open_.empty() && open_.back().earliest_end_ns < start_ns) drop_ended(start_ns);

    Open* parent = nullptr;
    for (auto range = open_.rbegin(); range != open_.rend(); ++range) {
      // A range that starts earlier can be as short only if it ends earlier.
      if (parent != nullptr && range->earliest_end_ns >= parent->end_ns) break;
      if (range->end_ns < end_ns) continue;
      if (parent == nullptr ||
          (range->end_ns < parent->end_ns && range->duration() <= parent->duration())) {
        parent = &*range;
      }
    }
    return parent ? &parent->context : nullptr;
  }

  void open(trace::Nanos start_ns, trace::Nanos end_ns, const Context& context) {
    const trace::Nanos earliest =
        open_.empty() ? end_ns : std::min(end_ns, open_.back().earliest_end_ns);
    open_.push_back({start_ns, end_ns, earliest, context});
  }

 private:
  struct Open {
    trace::Nanos start_ns, end_ns;
    trace::Nanos earliest_end_ns;  ///< Of this range and those before it.
    Context context;

    trace::Nanos duration() const { return end_ns - start_ns; }
  };

  void drop_ended(trace::Nanos now_ns) {
    std::erase_if(open_, [&](const Open& range) { return range.end_ns < now_ns; });
    trace::Nanos earliest = open_.front().end_ns;
    for (Open& range : open_) range.earliest_end_ns = earliest = std::min(earliest, range.end_ns);
  }

  std::vector<Open> open_;
};

}  // namespace pushpop::analysis::nsys
