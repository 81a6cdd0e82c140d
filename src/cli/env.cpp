#include <fmt/core.h>

#include <memory>

#include "cli/job.hpp"
#include "cli/recorder_options.hpp"
#include "export/text.hpp"
#include "trace/recording/launch_log.hpp"

namespace pushpop::cli {
namespace {

int print_environment(const RecorderOptions& recorder) {
  recorder.check();
  trace::claim_directory(recorder.directory, recorder.overwrite,
                         {find_job(recorder.job), find_batch_job()});
  const trace::LaunchLog marks_the_directory(recorder.directory, false);
  for (const auto& [name, value] : recorder.variables(nullptr)) {
    exports::write_text(stdout, fmt::format("export {}={}\n", name, shell_quoted(value)));
  }
  return 0;
}

const CommandRegistration env_command([] {
  const auto recorder = std::make_shared<RecorderOptions>();
  Options options{
      required(text("-o,--output", "DIR", recorder->directory, "The recording's directory"))};
  recorder->add_options(options);
  return Command{
      "env", "Print the shell lines that record with no launcher: for Slurm, Ray and containers",
      "  eval \"$(pushpop env -o run)\" && srun python train.py\n"
      "  eval \"$(pushpop env -o run --ring 64M)\"",
      std::move(options), [recorder] { return print_environment(*recorder); }};
});

}  // namespace
}  // namespace pushpop::cli
