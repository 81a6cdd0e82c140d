// Start/end ranges. An open one is a cell in the live file; the thread that ends it writes it,
// whole, into its own block. So no reader ever has to pair a start with an end.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "recorder/thread.hpp"

namespace pushpop::recorder {

inline constexpr std::uint32_t max_started_ranges = 1 << 18;

/// For the inside of a Call. Ids are never 0 and fit an int32_t, since some bindings narrow them.
std::uint64_t start_range(Thread& thread, const Event& event,
                          format::RangeKind kind = format::RangeKind::start_end);

/// For the inside of a Call. `kind` replaces the one that the range started with.
void end_range(Thread& thread, std::uint64_t id, std::span<const Blob> blobs = {},
               std::optional<format::RangeKind> kind = std::nullopt);

/// In a forked child: the open ranges are the parent's to record, but ending one is no mistake.
void disown_started_ranges(const Lock&);

}  // namespace pushpop::recorder
