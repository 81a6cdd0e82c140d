#include "export/anomalies.hpp"
#include "export/json.hpp"
#include "export/table.hpp"
#include "export/text.hpp"

namespace pushpop::exports {

trace::Anomalies write_json_table(const analysis::Table& table, std::FILE* file) {
  JsonWriter json;
  json.begin_object();
  json.key("rows");
  json.begin_array();
  trace::Anomalies anomalies = table.produce([&](std::span<const analysis::Cell> cells) {
    json.begin_object();
    for (std::size_t index = 0; index < cells.size(); ++index) {
      if (table.columns[index].key.empty()) continue;
      json.key(table.columns[index].key);
      std::visit([&](const auto& content) { json.value(content); }, cells[index]);
    }
    json.end_object();
    write_text(file, json.text());
    json.clear();
  });
  json.end_array();
  json.key("anomalies");
  write_anomalies(anomalies, json);
  json.end_object();
  json.end_line();
  write_text(file, json.text());
  return anomalies;
}

}  // namespace pushpop::exports
