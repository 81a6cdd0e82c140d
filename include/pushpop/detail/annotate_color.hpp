// Colours of ranges and marks.
#pragma once

#include <cstddef>
#include <cstdint>

#include "annotate_config.hpp"

namespace pushpop {

class Color {
 public:
  /// From 0xAARRGGBB, or from 0xRRGGBB, which is opaque.
  PUSHPOP_DETAIL_HOST_DEVICE constexpr Color(std::uint32_t argb) noexcept
      : argb_(argb >> 24 == 0 ? argb | 0xFF000000 : argb) {}

  constexpr std::uint32_t argb() const noexcept { return argb_; }

  friend constexpr bool operator==(Color a, Color b) noexcept { return a.argb_ == b.argb_; }
  friend constexpr bool operator!=(Color a, Color b) noexcept { return a.argb_ != b.argb_; }

 private:
  std::uint32_t argb_;
};

/// The colour of a range or mark that is given none. It is not in the palette.
constexpr Color default_color = 0x8FA3B8;

constexpr std::size_t palette_size = 16;

/// A colour of the palette, which wraps around. All are opaque, and neighbours differ in hue.
PUSHPOP_DETAIL_HOST_DEVICE constexpr Color color_by_index(std::uint64_t index) noexcept {
  constexpr std::uint32_t palette[palette_size] = {
      0x3B82D6, 0xF08A24, 0x3FAE5A, 0xDB4A4A, 0x9467D0, 0x22B5C4, 0xE0C028, 0xE068B4,
      0x86B8F0, 0xA86A3C, 0x9CCC48, 0xF49C8C, 0x5A5FC8, 0x1E8C7E, 0xA09630, 0xB03A78};
  return palette[index % palette_size];
}

}  // namespace pushpop
