#pragma once

#include "export/sqlite/identifiers.hpp"

namespace pushpop::exports::sqlite {

/// Writes the CUPTI tables, and the names of devices and streams.
void write_gpu_rows(const trace::nsys::Database& database, const trace::Source& source,
                    Identifiers& ids);

}  // namespace pushpop::exports::sqlite
