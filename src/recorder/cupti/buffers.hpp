// The buffers that CUPTI fills. They are reused, as fresh pages would slow the launching thread.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pushpop::recorder::cupti {

/// About a thousand launches. Unfinished work holds back its whole buffer, so this also bounds what
/// a SIGKILL can lose.
inline constexpr std::size_t buffer_size = 256 << 10;

/// Null if there is no memory.
std::uint8_t* lend_buffer();

/// Ignores a buffer that another client of CUPTI lent.
void take_back_buffer(const std::uint8_t* bytes);

/// Counts the loans so far.
std::uint64_t last_loan();

/// Whether a loan up to this one is still out.
bool is_any_buffer_out(std::uint64_t loan);

}  // namespace pushpop::recorder::cupti
