#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <new>

#include "cli/command.hpp"
#include "cli/parser.hpp"
#include "export/text.hpp"
#include "trace/error.hpp"

namespace pushpop::cli {
namespace {

constexpr int error_status = 2;

std::string overview(const std::vector<Command>& commands) {
  std::string text =
      "Record and analyse the NVTX annotations of any program.\n"
      "Usage: pushpop COMMAND [OPTIONS]\n\nCommands:\n";
  for (const Command& command : commands) {
    text += fmt::format("  {:<12}{}\n", command.name, command.summary);
  }
  return text +
         "\nOptions:\n"
         "  -h,--help  Show this help; after a command, that command's\n"
         "  --version  Show the version\n"
         "\nExamples:\n"
         "  pushpop record -o run -- python train.py   # record, and print a summary\n"
         "  pushpop stats run -r tree                  # where did the time go?\n"
         "  pushpop stacks run                         # where is every thread now?\n"
         "  pushpop view run                           # the timeline, in Perfetto\n";
}

int dispatch(std::vector<std::string> words) {
  const std::vector<Command> commands = registered_commands();
  if (words.empty()) {
    std::fputs(overview(commands).c_str(), stderr);
    return error_status;
  }
  if (words.size() == 2 && words[0] == "help") words = {words[1], "--help"};
  const std::string& name = words[0];
  if (name == "-h" || name == "--help" || name == "help") {
    exports::write_text(stdout, overview(commands));
    return 0;
  }
  if (name == "--version") {
    exports::write_text(stdout, "pushpop " PUSHPOP_VERSION "\n");
    return 0;
  }
  const auto command = std::find_if(commands.begin(), commands.end(),
                                    [&](const Command& each) { return each.name == name; });
  if (command == commands.end()) {
    throw trace::Error(fmt::format("'{}' is not a command; see 'pushpop --help'", name));
  }
  return parse_options(*command, {words.begin() + 1, words.end()}) ? command->run() : 0;
}

void finish_output() {
  if (std::fflush(stdout) != 0) {
    throw trace::Error(fmt::format("cannot write the output: {}", std::strerror(errno)));
  }
  if (std::ferror(stdout)) throw trace::Error("cannot write the output");
}

}  // namespace
}  // namespace pushpop::cli

int main(int argc, char** argv) {
  using namespace pushpop;
  try {
    const int status = cli::dispatch({argv + 1, argv + argc});
    cli::finish_output();
    return status;
  } catch (const std::bad_alloc&) {
    std::fputs("pushpop: out of memory; read less with --from, --to or --include\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "pushpop: %s\n", exports::terminal_safe(error.what(), "\n").c_str());
  }
  return cli::error_status;
}
