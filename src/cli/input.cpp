#include "cli/input.hpp"

#include <unistd.h>

#include <chrono>
#include <cstdio>

#include "cli/quantities.hpp"
#include "trace/error.hpp"

namespace pushpop::cli {
namespace {

/// A line on the terminal that appears once a scan has taken a while, and goes when it ends.
class ProgressLine {
 public:
  ~ProgressLine() { erase(); }

  void show(double done) {
    using namespace std::chrono_literals;
    const auto now = std::chrono::steady_clock::now();
    if (done >= 1) {
      erase();
      scanning_ = false;
    } else if (!scanning_) {
      scanning_ = true;
      next_update_ = now + 300ms;
    } else if (now >= next_update_) {
      std::fprintf(stderr, "Reading %3d%%\r", int(done * 100));
      visible_ = true;
      next_update_ = now + 100ms;
    }
  }

 private:
  void erase() {
    if (visible_) std::fputs("            \r", stderr);
    visible_ = false;
  }

  std::chrono::steady_clock::time_point next_update_;
  bool scanning_ = false;
  bool visible_ = false;
};

}  // namespace

Option Input::path_option() {
  return required(
      text("REC", "", path, "A recording's directory, or an Nsight Systems .sqlite export"));
}

void Input::add_options(Options& options) {
  options.push_back(path_option());
  add_selection_options(options, selection);
}

std::unique_ptr<trace::Source> Input::open() const {
  if (selection.from_ns > selection.to_ns) {
    throw trace::Error("--from is later than --to; both count from the recording's start");
  }
  trace::OpenOptions options{.selection = selection};
  if (isatty(STDERR_FILENO)) {
    options.progress = [line = std::make_shared<ProgressLine>()](double done) { line->show(done); };
  }
  return trace::open_source(path, options);
}

void add_selection_options(Options& options, trace::Selection& selection) {
  options.insert(
      options.end(),
      {texts("--include", "GLOB", selection.include,
             "Keep only NVTX events with such a name; GPU records all stay"),
       texts("--exclude", "GLOB", selection.exclude,
             "Drop NVTX events with such a name; GPU records all stay"),
       texts("--include-domain", "GLOB", selection.include_domain,
             "Keep only events in such a domain; '' is the default domain"),
       texts("--exclude-domain", "GLOB", selection.exclude_domain, "Drop events in such a domain"),
       {"--from", "Start this long after the recording's start: 1.5s, 20ms, or nanoseconds", "TIME",
        [&selection](const std::string& value) { selection.from_ns = parse_duration(value); }},
       {"--to", "End this long after the recording's start", "TIME",
        [&selection](const std::string& value) { selection.to_ns = parse_duration(value); }},
       {.names = "--pid",
        .help = "Keep only this process",
        .value_name = "PID",
        .take =
            [&selection](const std::string& value) {
              selection.pids.push_back(std::int32_t(parse_integer(value, 0, INT32_MAX)));
            },
        .repeatable = true},
       texts("--host", "NAME", selection.hosts, "Keep only the processes of this host"),
       ranks_option(selection.ranks, "Keep only these ranks"),
       {"--align",
        "Align hosts by this mark or range end after a barrier, not by their wall clocks", "GLOB",
        [&selection](const std::string& value) {
          if (value.empty()) throw trace::Error("the name is empty");
          selection.alignment.name = value;
        }}});
}

}  // namespace pushpop::cli
