#include "export/dump.hpp"

#include <memory>

#include "cli/command.hpp"
#include "cli/input.hpp"
#include "export/anomalies.hpp"

namespace pushpop::cli {
namespace {

Command describe_dump() {
  const auto input = std::make_shared<Input>();
  Command command{.name = "dump",
                  .summary = "Print every event, one JSON object a line",
                  .examples =
                      "  pushpop dump run --include 'nccl*' | jq .payload\n"
                      "  pushpop dump run --from 2s --to 2.5s > events.jsonl\n"};
  input->add_options(command.options);
  command.run = [input] {
    const auto source = input->open();
    const trace::Selection& chosen = input->selection;
    const trace::Selection all;
    const bool unfiltered =
        !chosen.filters_names() && chosen.from_ns == all.from_ns && chosen.to_ns == all.to_ns;
    exports::print_anomalies(exports::write_dump(*source, unfiltered, stdout));
    return 0;
  };
  return command;
}

const CommandRegistration dump_registration(describe_dump);

}  // namespace
}  // namespace pushpop::cli
