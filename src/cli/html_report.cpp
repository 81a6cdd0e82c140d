#include <memory>

#include "cli/command.hpp"
#include "cli/input.hpp"
#include "cli/output.hpp"
#include "cli/output_file.hpp"
#include "cli/timeline.hpp"
#include "export/anomalies.hpp"
#include "export/html/html.hpp"

namespace pushpop::cli {
namespace {

struct HtmlRequest {
  Input input;
  exports::HtmlOptions html;
  std::string output;
};

int run_html_report(HtmlRequest& request) {
  const auto source = request.input.open();
  OutputFile output(request.output, request.input.path);
  request.html.recording = request.input.path;
  request.html.align = request.input.selection.alignment.name;
  request.html.gpu = attribution_options();
  exports::print_anomalies(exports::write_html(*source, request.html, output.stream()));
  output.finish();
  return 0;
}

Command describe_html_report() {
  const auto request = std::make_shared<HtmlRequest>();
  Command command{.name = "report",
                  .summary = "Write one HTML page that works offline",
                  .examples =
                      "  pushpop report run -o run.html\n"
                      "  pushpop report run -o steady.html --from 30s --plot-marks\n",
                  .options = {required(text("-o,--output", "FILE", request->output,
                                            "The page to write or replace; - is standard output")),
                              plot_marks_option(request->html.plot_marks)},
                  .run = [request] { return run_html_report(*request); }};
  add_attribution_options(command.options);
  add_name_options(command.options, request->html.names);
  request->input.add_options(command.options);
  return command;
}

const CommandRegistration html_report_registration(describe_html_report);

}  // namespace
}  // namespace pushpop::cli
