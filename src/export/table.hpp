// The three forms of a report. Each streams its rows and returns the report's anomalies.
#pragma once

#include <cstdio>

#include "analysis/table.hpp"

namespace pushpop::exports {

/// Aligned columns with units, for people.
trace::Anomalies write_text_table(const analysis::Table& table, std::FILE* file);

/// RFC 4180 with LF line ends. Text that a spreadsheet would run gets an apostrophe before it.
trace::Anomalies write_csv_table(const analysis::Table& table, std::FILE* file);

/// `{"rows": [...], "anomalies": [...]}`.
trace::Anomalies write_json_table(const analysis::Table& table, std::FILE* file);

}  // namespace pushpop::exports
