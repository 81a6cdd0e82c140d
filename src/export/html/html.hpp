#pragma once

#include <cstdio>
#include <string>

#include "analysis/gpu/attribution.hpp"
#include "analysis/names.hpp"
#include "trace/source.hpp"

namespace pushpop::exports {

struct HtmlOptions {
  std::string recording;  ///< As the user named it, for the title and for suggested commands.
  std::string align;      ///< That of --align, on which the times in those commands depend.
  analysis::NameOptions names;
  analysis::AttributionOptions gpu;
  bool plot_marks = false;
};

/// Writes one page that needs no other file, and is under 5 MB whatever the recording holds.
trace::Anomalies write_html(const trace::Source& source, const HtmlOptions& options,
                            std::FILE* file);

}  // namespace pushpop::exports
