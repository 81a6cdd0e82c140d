// Adds things up by key on a scan's workers, with no lock for each event.
#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <utility>
#include <vector>

#include "analysis/id_map.hpp"

namespace pushpop::analysis {

/// `entries[id]` belongs to `ids.key(id)`. References to entries stay valid as more are added.
template <typename Entry>
struct alignas(64) EntriesByKey {
  Entry& at(std::uint64_t key) {
    const std::uint32_t known = ids.size();
    const std::uint32_t id = ids.find_or_add(key);
    return id < known ? entries[id] : entries.emplace_back();
  }

  IdMap ids;
  std::deque<Entry> entries;
};

/// An Entry starts empty and has `merge(const Entry&)`.
template <typename Entry>
class Gatherer {
 public:
  explicit Gatherer(unsigned workers) : by_worker_(workers) {}

  /// The worker's own entries, for one batch. It may have handed over those of earlier batches, so
  /// that memory does not grow with the number of keys times the number of workers.
  EntriesByKey<Entry>& begin_batch(unsigned worker) {
    constexpr std::size_t most_in_a_worker = 8192;
    EntriesByKey<Entry>& own = by_worker_[worker];
    if (own.ids.size() > most_in_a_worker) hand_over(own);
    return own;
  }

  EntriesByKey<Entry> finish() {
    for (EntriesByKey<Entry>& own : by_worker_) hand_over(own);
    return std::move(all_);
  }

 private:
  void hand_over(EntriesByKey<Entry>& own) {
    const EntriesByKey<Entry> handed = std::exchange(own, {});
    const std::lock_guard lock(mutex_);
    for (std::uint32_t id = 0; id < handed.ids.size(); ++id) {
      all_.at(handed.ids.key(id)).merge(handed.entries[id]);
    }
  }

  EntriesByKey<Entry> all_;
  std::vector<EntriesByKey<Entry>> by_worker_;
  std::mutex mutex_;
};

}  // namespace pushpop::analysis
