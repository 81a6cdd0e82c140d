#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <memory>

#include "analysis/stacks.hpp"
#include "cli/child.hpp"
#include "cli/input.hpp"
#include "cli/summary.hpp"
#include "export/stacks.hpp"
#include "export/text.hpp"
#include "trace/recording/directory.hpp"
#include "trace/recording/launch_log.hpp"
#include "trace/recording/recording_source.hpp"

namespace pushpop::cli {
namespace {

struct RecordArguments {
  RecorderOptions recorder;
  bool quiet = false;
  std::vector<std::string> command;
};

void tell(const std::string& line) {
  std::fputs(("pushpop: " + exports::terminal_safe(line) + "\n").c_str(), stderr);
}

std::string why_capture_never_fired(const RecorderOptions& recorder,
                                    const trace::RecordingOutline& outline) {
  if (outline.capture_instances != 0) {
    return fmt::format(
        "the window never opened: '{}' began {} time{}, and --instances starts at {}",
        recorder.capture, outline.capture_instances, outline.capture_instances == 1 ? "" : "s",
        recorder.first_instance);
  }
  std::string near_misses;
  for (const std::string& name : outline.near_misses) {
    near_misses += fmt::format("{} '{}'{}", near_misses.empty() ? ". Near misses:" : ",", name,
                               name == recorder.capture ? " (a mark, not a range)" : "");
  }
  return fmt::format("the window never opened: no range was named '{}'{}", recorder.capture,
                     near_misses);
}

std::string why_empty(const RecorderOptions& recorder, const trace::RecordingOutline& outline) {
  if (outline.processes == 0) {
    if (!trace::list_recording(recorder.directory).failures.empty())
      return "the processes that used NVTX could not write their files";
    return "no process used NVTX, or none could write here. Many libraries emit it only when "
           "asked, as PyTorch does under emit_nvtx()";
  }
  if (!outline.any_window_opened) {
    if (!recorder.capture.empty() &&
        outline.capture_instances < std::max<std::uint64_t>(recorder.first_instance, 1)) {
      return why_capture_never_fired(recorder, outline);
    }
    if (recorder.paused) return "the window never opened: --paused waits for `pushpop start DIR`";
    return "the window never opened while the program used NVTX. Check --delay and --duration";
  }
  if (outline.any_filtered)
    return "all ranges and marks were filtered out. Check --include and --exclude";
  return "NVTX was used, but for no range or mark while recording was on";
}

void print_outcome(const RecorderOptions& recorder, int status) {
  const auto source = Input{recorder.directory}.open();
  const bool has_events = print_short_summary(*source);
  if (WIFSIGNALED(status)) {
    tell(fmt::format("the program died of signal {} ({})", WTERMSIG(status),
                     strsignal(WTERMSIG(status))));
    const auto open_ranges = trace::open_recording(recorder.directory, {.only_open_ranges = true});
    exports::print_stacks(analysis::find_stacks(*open_ranges), stderr);
  }
  if (!has_events && !source->has_gpu_records()) {
    const auto outline = trace::open_recording(recorder.directory)->outline();
    return tell("no range or mark was recorded: " + why_empty(recorder, outline));
  }
  const std::string directory = shell_quoted(recorder.directory);
  tell(fmt::format("recorded to {0}. Next: pushpop view {0}, or pushpop stats {0}", directory));
}

int record_command(RecordArguments& arguments) {
  RecorderOptions& recorder = arguments.recorder;
  recorder.check();
  check_executable(arguments.command[0]);
  if (recorder.directory.empty()) {
    recorder.directory = fmt::format(
        "pushpop-{}-{}", std::filesystem::path(arguments.command[0]).filename().string(), getpid());
  }
  const bool is_new = trace::prepare_directory(recorder.directory, recorder.overwrite);
  trace::LaunchLog log(recorder.directory, true);
  std::optional<Child> child;
  try {
    child.emplace(arguments.command, recorder.variables(&log.header()));
  } catch (const std::exception&) {
    log.remove();
    if (is_new) rmdir(recorder.directory.c_str());
    throw;
  }
  const int status = child->wait([&log] { log.watch(); });
  log.note_death(child->pid());

  // Whatever goes wrong now, the exit status is the program's.
  try {
    if (!arguments.quiet) print_outcome(recorder, status);
  } catch (const std::exception& error) {
    tell(error.what());
  }
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

const CommandRegistration record_registration([] {
  const auto arguments = std::make_shared<RecordArguments>();
  Options options{text("-o,--output", "DIR", arguments->recorder.directory,
                       "The recording's directory. By default pushpop-PROGRAM-PID"),
                  flag("-q,--quiet", arguments->quiet, "Print no summary")};
  arguments->recorder.add_options(options);
  options.push_back(
      required(texts("CMD", "CMD", arguments->command, "The command, with its arguments")));
  return Command{"record", "Run a command and record its NVTX events, those of its children too",
                 "  pushpop record -o run -- python train.py\n"
                 "  pushpop record --capture step --instances 100:150 -o run -- python train.py\n"
                 "  pushpop record --ring 64M -o run -- ./server",
                 std::move(options), [arguments] { return record_command(*arguments); }};
});

}  // namespace
}  // namespace pushpop::cli
