// The columns of pushpop's own reports.
#pragma once

#include "analysis/call_tree.hpp"
#include "analysis/diff.hpp"
#include "analysis/outliers.hpp"
#include "analysis/summary.hpp"
#include "analysis/table.hpp"

namespace pushpop::analysis {

Table summary_table(Summary summary);
Table call_tree_table(CallTree tree, bool per_thread);
Table outliers_table(Outliers outliers);
Table diff_table(Diff diff);

}  // namespace pushpop::analysis
