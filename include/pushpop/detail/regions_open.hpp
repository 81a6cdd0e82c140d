// Which regions a thread has open. NVTX pops whatever is on top, so only this record can tell that
// an end would close a range that is not its own.
#pragma once

#include <cstddef>
#include <cstdint>

#include "annotate_config.hpp"

namespace pushpop::detail {

/// Of fixed size, so that no region allocates, and trivial, so that it outlives the destructors of
/// its thread. An attribute is any address that identifies it.
class OpenRegions {
 public:
  static constexpr int not_open = -1;

  /// False if the attribute is one too many.
  bool begin(const void* attribute, bool nested) noexcept {
    std::uint8_t slot = find(attribute);
    if (slot == none) slot = find(nullptr);
    if (slot == none) {
      if (slots_used_ == slot_count) return false;
      slot = slots_used_++;
    }
    slots_[slot].attribute = attribute;
    ++slots_[slot].open;
    if (nested) {
      if (depth_ < ordered_depth) order_[depth_] = slot;
      ++depth_;
    }
    return true;
  }

  /// How many ranges to pop now, or `not_open`. A nested region that ends under another pops none:
  /// its turn comes when the ones above it have ended.
  int end(const void* attribute, bool nested) noexcept {
    const std::uint8_t slot = find(attribute);
    if (slot == none) return not_open;
    if (--slots_[slot].open == 0) slots_[slot].attribute = nullptr;
    return nested ? end_nested(slot) : 1;
  }

 private:
  static constexpr std::uint8_t slot_count = 64;
  static constexpr std::uint8_t none = 255;
  /// Deeper than this, regions are counted but their order is taken on trust.
  static constexpr std::size_t ordered_depth = 1024;

  struct Slot {
    const void* attribute;
    std::size_t open;
  };

  std::uint8_t find(const void* attribute) const noexcept {
    for (std::uint8_t slot = 0; slot < slots_used_; ++slot) {
      if (slots_[slot].attribute == attribute) return slot;
    }
    return none;
  }

  int end_nested(std::uint8_t slot) noexcept {
    if (depth_ <= ordered_depth) {
      std::size_t level = depth_;
      while (level > 0 && order_[level - 1] != slot) --level;
      if (level != 0 && level != depth_) {
        order_[level - 1] = none;
        return 0;
      }
    }
    int pops = 1;
    for (--depth_; depth_ > 0 && depth_ <= ordered_depth && order_[depth_ - 1] == none; --depth_) {
      ++pops;
    }
    return pops;
  }

  std::size_t depth_;
  std::uint8_t slots_used_;
  Slot slots_[slot_count];
  std::uint8_t order_[ordered_depth];  ///< The slot of each nested region, or `none` once it ended.
};

inline namespace PUSHPOP_DETAIL_SHARED {
/// Exported even under -fvisibility=hidden: one library may end what another began. Disabled code
/// has its own, as it pushes nothing.
__attribute__((visibility("default"))) inline thread_local OpenRegions open_regions;
}  // namespace PUSHPOP_DETAIL_SHARED

}  // namespace pushpop::detail
