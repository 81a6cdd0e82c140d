#include "cli/output.hpp"

#include "cli/quantities.hpp"
#include "export/anomalies.hpp"
#include "export/table.hpp"

namespace pushpop::cli {

void add_name_options(Options& options, analysis::NameOptions& names) {
  options.push_back(flag("--keep-suffixes", names.keep_suffixes,
                         "Keep PyTorch's ', seq = N, op_id = M' in names"));
  options.push_back({"--max-names", "Group the names that come after this many (default 1048576)",
                     "N", [&names](const std::string& value) {
                       names.max_names = parse_integer(value, 1, 1'000'000'000);
                     }});
}

void add_attribution_options(Options& options) {
  options.push_back(
      flag("--gpu-all-threads", attribution_options().all_threads,
           "Also credit a range with what other threads of its process launch while it is open"));
}

analysis::AttributionOptions& attribution_options() {
  static analysis::AttributionOptions options;
  return options;
}

void TableOutput::add_options(Options& options) {
  options.push_back(choice("--format", {"table", "csv", "json"}, format, "The output's form"));
}

void TableOutput::print(const analysis::Table& table) const {
  if (format == "json") {
    exports::write_json_table(table, stdout);
  } else if (format == "csv") {
    exports::print_anomalies(exports::write_csv_table(table, stdout));
  } else {
    exports::print_anomalies(exports::write_text_table(table, stdout));
  }
}

}  // namespace pushpop::cli
