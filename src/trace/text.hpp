#pragma once

#include <string>
#include <string_view>

namespace pushpop::trace {

bool is_utf8(std::string_view bytes);

/// The bytes with U+FFFD in place of each invalid sequence.
std::string to_utf8(std::string_view bytes);

}  // namespace pushpop::trace
