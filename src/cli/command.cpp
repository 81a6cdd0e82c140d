#include "cli/command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "trace/error.hpp"

namespace pushpop::cli {
namespace {

std::vector<Command (*)()>& command_descriptions() {
  static std::vector<Command (*)()> descriptions;
  return descriptions;
}

}  // namespace

Option flag(std::string names, bool& target, std::string help) {
  return {std::move(names), std::move(help), "", [&target](const std::string&) { target = true; }};
}

Option text(std::string names, std::string value_name, std::string& target, std::string help) {
  return {std::move(names), std::move(help), std::move(value_name),
          [&target](const std::string& value) { target = value; }};
}

Option texts(std::string names, std::string value_name, std::vector<std::string>& target,
             std::string help) {
  return {.names = std::move(names),
          .help = std::move(help),
          .value_name = std::move(value_name),
          .take = [&target](const std::string& value) { target.push_back(value); },
          .repeatable = true};
}

Option number(std::string names, std::string value_name, double& target, std::string help) {
  return {std::move(names), std::move(help), std::move(value_name),
          [&target](const std::string& value) {
            const char* const end = value.data() + value.size();
            const auto [stop, error] = std::from_chars(value.data(), end, target);
            if (error != std::errc() || stop != end || !std::isfinite(target)) {
              throw trace::Error(fmt::format("'{}' is not a number", value));
            }
          }};
}

Option choice(std::string names, std::vector<std::string> choices, std::string& target,
              std::string help) {
  Option option = text(std::move(names), "NAME", target, std::move(help));
  option.choices = std::move(choices);
  return option;
}

Option required(Option option) {
  option.required = true;
  return option;
}

CommandRegistration::CommandRegistration(Command (*describe)()) {
  command_descriptions().push_back(describe);
}

std::vector<Command> registered_commands() {
  std::vector<Command> commands;
  for (const auto describe : command_descriptions()) commands.push_back(describe());
  std::sort(commands.begin(), commands.end(),
            [](const Command& a, const Command& b) { return a.name < b.name; });
  return commands;
}

}  // namespace pushpop::cli
