#pragma once

#include <string_view>

#include "trace/value.hpp"

namespace pushpop::trace::nsys {

/// The value in a jsonText column. What is not JSON is kept as text.
Value parse_json_payload(std::string_view json);

}  // namespace pushpop::trace::nsys
