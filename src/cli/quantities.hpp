// Numbers with units, as options take them. Each parser throws trace::Error.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "cli/command.hpp"
#include "settings/ranks.hpp"
#include "trace/events.hpp"

namespace pushpop::cli {

/// "300us", "1.5s", "5m": ns, us, ms, s, m, h or d. A bare number is in `bare_unit`.
trace::Nanos parse_duration(std::string_view text, std::string_view bare_unit = "ns");

/// "4096", "64K", "4M", "1.5GiB": powers of 1,024, in either case.
std::uint64_t parse_size(std::string_view text);

/// A whole number from `least` to `most`.
std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most);

/// --ranks, whose values are like "0" and "0,8-15".
Option ranks_option(std::vector<settings::RankSpan>& spans, const std::string& help);

}  // namespace pushpop::cli
