// Reads the ranges and marks of NVTX_EVENTS.
#pragma once

#include "trace/nsys/batch_store.hpp"
#include "trace/nsys/catalog.hpp"

namespace pushpop::trace::nsys {

/// Fills the store in forward order with what the selection keeps.
Anomalies read_nvtx_table(const Database& database, const Catalog& catalog,
                          const Selection& selection, BatchStore& store);

}  // namespace pushpop::trace::nsys
