// Builds a name with no allocator.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace pushpop::recorder {

/// Drops what does not fit.
template <std::size_t Capacity>
class ShortText {
 public:
  void append(std::string_view text) {
    const std::size_t count = std::min(text.size(), Capacity - size_);
    std::copy_n(text.data(), count, bytes_.data() + size_);
    size_ += count;
  }

  void append(std::uint64_t number) {
    if (number >= 10) append(number / 10);
    append({&"0123456789"[number % 10], 1});
  }

  std::size_t size() const { return size_; }
  void cut_to(std::size_t size) { size_ = std::min(size, size_); }
  std::string_view view() const { return {bytes_.data(), size_}; }

 private:
  std::array<char, Capacity> bytes_;
  std::size_t size_ = 0;
};

}  // namespace pushpop::recorder
