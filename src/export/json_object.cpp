#include "export/json_object.hpp"

#include <cmath>

#include "export/json.hpp"

namespace pushpop::exports {
namespace {

struct ValueWriter {
  JsonWriter& json;

  void operator()(const auto& scalar) const { json.value(scalar); }

  void operator()(double number) const {
    if (std::isfinite(number)) {
      json.value(number);
    } else {
      json.value(std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
    }
  }

  void operator()(const trace::Array& elements) const {
    json.begin_array();
    for (const trace::Value& element : elements) std::visit(*this, element.data);
    json.end_array();
  }

  void operator()(const trace::Object& fields) const {
    json.begin_object();
    for (const trace::Field& field : fields) {
      json.key(field.name);
      std::visit(*this, field.value.data);
    }
    json.end_object();
  }
};

/// Reused, so that a value costs no allocation.
JsonWriter& emptied_writer() {
  thread_local JsonWriter json;
  json.end_line();
  json.clear();
  return json;
}

}  // namespace

void append_json_text(std::string& out, std::string_view text) {
  JsonWriter& json = emptied_writer();
  json.value(text);
  out += json.text();
}

void append_json_value(std::string& out, const trace::Value& value) {
  JsonWriter& json = emptied_writer();
  std::visit(ValueWriter{json}, value.data);
  out += json.text();
}

}  // namespace pushpop::exports
