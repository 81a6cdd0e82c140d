// A viewer's track is one stack, but a thread has one for each domain, and their ranges can cross.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "trace/source.hpp"

namespace pushpop::exports {

/// Perfetto drops slices from a depth of 255 on, and marks need a level too.
inline constexpr std::size_t max_track_depth = 250;

/// Sorts a batch's push/pop ranges into those that nest on their thread's track and those that need
/// a lane of their own. Of two that cross, the later moves. That depends only on the ranges open at
/// the time, so batches agree although each is walked alone.
class Nesting {
 public:
  /// Calls, in the order of the program's own calls:
  /// - `enter(range)` and `leave(range)` for a range on the thread's track;
  /// - `displace(range)` for one that is not;
  /// - `leave_enclosing()` when one of an earlier batch, on the track or not, has ended;
  /// - at the end, innermost first, `outlast(range)` in place of `leave` for those still open.
  void walk(const trace::Batch& batch, auto& visitor) {
    open_.clear();
    for (const trace::Range& range : batch.enclosing) insert({&range, Place::earlier_batch});
    for (const trace::Range& range : batch.ranges) {
      while (!open_.empty() && ended_before(*open_.back().range, range, batch)) {
        const Open ended = open_.back();
        open_.pop_back();
        if (ended.place == Place::track) visitor.leave(*ended.range);
        if (ended.place == Place::earlier_batch) visitor.leave_enclosing();
      }
      const bool crosses = !open_.empty() && open_.back().range->end_ns < range.end_ns;
      if (crosses || open_.size() >= max_track_depth) {
        insert({&range, Place::lane});
        visitor.displace(range);
      } else {
        open_.push_back({&range, Place::track});
        visitor.enter(range);
      }
    }
    for (auto open = open_.rbegin(); open != open_.rend(); ++open) {
      if (open->place == Place::track) visitor.outlast(*open->range);
    }
  }

 private:
  enum class Place : std::uint8_t { track, lane, earlier_batch };
  struct Open {
    const trace::Range* range;
    Place place;
  };

  /// When `next` is empty and lies at the very end of `open`, only their depths can tell.
  static bool ended_before(const trace::Range& open, const trace::Range& next,
                           const trace::Batch& batch) {
    if (open.end_ns != next.start_ns) return open.end_ns < next.start_ns;
    if (next.end_ns != next.start_ns) return true;
    return next.depth <= open.depth &&
           batch.labels[open.label].domain == batch.labels[next.label].domain;
  }

  void insert(Open added) {
    const auto later = std::find_if(open_.rbegin(), open_.rend(), [&](const Open& open) {
      return open.range->end_ns >= added.range->end_ns;
    });
    open_.insert(later.base(), added);
  }

  std::vector<Open> open_;  ///< The first to end is last.
};

}  // namespace pushpop::exports
