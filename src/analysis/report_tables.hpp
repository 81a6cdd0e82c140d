// The columns of pushpop's own reports.
#pragma once

#include "analysis/call_tree.hpp"
#include "analysis/summary.hpp"
#include "analysis/table.hpp"

namespace pushpop::analysis {

Table summary_table(Summary summary);
Table call_tree_table(CallTree tree, bool per_thread);

}  // namespace pushpop::analysis
