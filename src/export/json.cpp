#include "export/json.hpp"

#include <fmt/core.h>

#include <string>

#include "export/text.hpp"
#include "trace/text.hpp"

namespace pushpop::exports {

void JsonWriter::value(std::string_view text) {
  if (!has_terminal_controls(text)) {
    writer_.String(text.empty() ? "" : text.data(), text.size());
    return;
  }
  // RapidJSON escapes the controls beyond C0 only when it writes ASCII.
  const std::string valid = trace::to_utf8(text);
  rapidjson::StringBuffer escaped;
  rapidjson::Writer<rapidjson::StringBuffer, rapidjson::UTF8<>, rapidjson::ASCII<>>(escaped).String(
      valid.data(), valid.size());
  writer_.RawValue(escaped.GetString(), escaped.GetSize(), rapidjson::kStringType);
}

void JsonWriter::value(analysis::Total total) {
  const std::string digits = fmt::format("{}", total.value);
  writer_.RawValue(digits.data(), digits.size(), rapidjson::kNumberType);
}

}  // namespace pushpop::exports
