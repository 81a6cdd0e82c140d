#include <fmt/core.h>

#include <array>
#include <memory>

#include "cli/command.hpp"
#include "cli/input.hpp"
#include "cli/output.hpp"
#include "cli/output_file.hpp"
#include "cli/timeline.hpp"
#include "export/anomalies.hpp"
#include "export/chrome.hpp"
#include "export/folded.hpp"
#include "export/perfetto/perfetto.hpp"
#include "export/sqlite/sqlite.hpp"
#include "trace/error.hpp"

namespace pushpop::cli {
namespace {

struct ExportRequest {
  Input input;
  TimelineOptions timeline;
  analysis::NameOptions names;
  std::string output;
  std::string format;
};

struct ExportFormat {
  std::string_view name;
  std::string_view ending;
  trace::Anomalies (*write)(const trace::Source&, const ExportRequest&, OutputFile&);
};

template <auto write_timeline>
trace::Anomalies export_timeline(const trace::Source& source, const ExportRequest& request,
                                 OutputFile& output) {
  const exports::Survey survey = request.timeline.survey(source);
  write_timeline(source, survey, attribution_options(), output.stream());
  return survey.anomalies;
}

trace::Anomalies export_sqlite(const trace::Source& source, const ExportRequest&,
                               OutputFile& output) {
  return exports::write_sqlite(source, output.draft());
}

trace::Anomalies export_folded(const trace::Source& source, const ExportRequest& request,
                               OutputFile& output) {
  const analysis::CallTree tree = analysis::build_call_tree(source, {.names = request.names});
  exports::write_folded(tree, output.stream());
  return tree.anomalies;
}

constexpr std::array export_formats = {
    ExportFormat{"perfetto", ".pftrace", export_timeline<exports::write_perfetto>},
    ExportFormat{"chrome", ".json", export_timeline<exports::write_chrome>},
    ExportFormat{"sqlite", ".sqlite", export_sqlite},
    ExportFormat{"folded", ".folded", export_folded},
};

const ExportFormat& requested_format(const ExportRequest& request) {
  std::string endings;
  for (const ExportFormat& format : export_formats) {
    if (request.format.empty() ? request.output.ends_with(format.ending)
                               : request.format == format.name) {
      return format;
    }
    endings += fmt::format("{}, ", format.ending);
  }
  if (request.output.ends_with(".parquet")) {
    throw trace::Error("Parquet is written from Python: call pushpop.to_parquet(REC, FILE)");
  }
  throw trace::Error(fmt::format("the name '{}' implies no format; end it with {}or pass --format",
                                 request.output, endings));
}

int run_export(const ExportRequest& request) {
  const ExportFormat& format = requested_format(request);
  const auto source = request.input.open();
  OutputFile output(request.output, request.input.path);
  exports::print_anomalies(format.write(*source, request, output));
  output.finish();
  return 0;
}

Command describe_export() {
  const auto request = std::make_shared<ExportRequest>();
  std::vector<std::string> names;
  names.reserve(export_formats.size());
  for (const ExportFormat& format : export_formats) names.emplace_back(format.name);
  Command command{
      .name = "export",
      .summary = "Convert to Perfetto, Chrome JSON, nsys's SQLite or folded stacks",
      .examples =
          "  pushpop export run -o run.pftrace                       # for ui.perfetto.dev\n"
          "  pushpop export run -o slice.json --from 10s --to 12s\n"
          "  pushpop export run -o - --format folded | flamegraph.pl > run.svg\n",
      .options = {required(text("-o,--output", "FILE", request->output,
                                "The file to write or replace; - is standard output")),
                  choice("--format", names, request->format,
                         "By default from FILE's ending: .pftrace, .json, .sqlite or .folded")},
      .run = [request] { return run_export(*request); }};
  request->timeline.add_options(command.options);
  add_name_options(command.options, request->names);
  request->input.add_options(command.options);
  return command;
}

const CommandRegistration export_registration(describe_export);

}  // namespace
}  // namespace pushpop::cli
