// Pushes, pops and marks, in every case. fast_path.hpp has the common ones again, faster.
#pragma once

#include <cstdint>
#include <span>

#include "recorder/thread.hpp"

namespace pushpop::recorder {

inline constexpr int depth_error = -1;

/// Each is for the inside of a Call. Push and pop return the depth of their range.
int push(Thread& thread, const Event& event);
int pop(Thread& thread, std::uint32_t domain, std::span<const Blob> blobs = {});
void mark(Thread& thread, const Event& event);

}  // namespace pushpop::recorder
