// The unit of the events file. A block decodes alone, given its process's definitions.
#pragma once

#include <cstdint>

#include "format/bytes.hpp"

namespace pushpop::format {

inline constexpr std::uint32_t block_magic = 0xB10C'7070;
inline constexpr std::uint32_t max_block_size = 1U << 28;

/// Readers skip kinds that they do not know.
enum class BlockKind : std::uint16_t { thread = 1, gpu = 2 };

enum class Codec : std::uint16_t { none = 0 };

namespace block_flags {
inline constexpr std::uint32_t thread_exit = 1;     ///< The stream's last block.
inline constexpr std::uint32_t process_exit = 2;    ///< Copied at exit; a longer copy may exist.
inline constexpr std::uint32_t signal_handler = 4;  ///< The stream interrupted another.
inline constexpr std::uint32_t past_limit = 8;      ///< Begun after --max-size was reached.
inline constexpr std::uint32_t any_time = 16;       ///< Holds events with times of their own.
}  // namespace block_flags

/// In a live slot, `size`, `earliest_ticks`, `last_ticks` and `body_checksum` are 0.
struct BlockHeader {
  std::uint32_t magic = block_magic;
  BlockKind kind = BlockKind::thread;
  Codec codec = Codec::none;
  std::uint32_t size = 0;  ///< Of the body; a multiple of 4.
  std::uint32_t flags = 0;
  std::uint32_t stream = 0;    ///< Numbers the process's threads from 1.
  std::uint32_t sequence = 0;  ///< Numbers the stream's blocks from 0.
  std::uint32_t restarts = 0;  ///< Like `sequence`, but also counts blocks dropped as eventless.
  std::int32_t tid = 0;
  std::uint64_t pthread = 0;
  std::uint64_t base_ticks = 0;  ///< The records' clock starts here.
  std::uint64_t earliest_ticks = 0;
  std::uint64_t last_ticks = 0;
  std::uint64_t body_checksum = 0;
  std::uint64_t checksum = 0;
};
static_assert(sizeof(BlockHeader) == 80);

}  // namespace pushpop::format
