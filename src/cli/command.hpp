// How a command describes itself. Only parser.cpp sees CLI11, which is slow to compile.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace pushpop::cli {

struct Option {
  std::string names;       ///< "-o,--output", or "REC" for a positional argument.
  std::string help;        ///< Empty for a private option, which is not shown.
  std::string value_name;  ///< "DIR". Empty for a flag.
  /// Called for each value, or once with "" for a flag. Throws trace::Error to refuse it.
  std::function<void(const std::string&)> take;
  std::vector<std::string> choices;  ///< Empty allows any value.
  bool required = false;
  bool repeatable = false;
};

using Options = std::vector<Option>;

Option flag(std::string names, bool& target, std::string help);
Option text(std::string names, std::string value_name, std::string& target, std::string help);
Option texts(std::string names, std::string value_name, std::vector<std::string>& target,
             std::string help);
Option number(std::string names, std::string value_name, double& target, std::string help);
Option choice(std::string names, std::vector<std::string> choices, std::string& target,
              std::string help);
Option required(Option option);

struct Command {
  std::string name;
  std::string summary;
  std::string examples;
  Options options;
  /// Returns the exit status. An exception's message is printed, and the status is then 2.
  std::function<int()> run;
};

/// A command's file defines one of these at namespace scope. `describe` is called once, from main.
struct CommandRegistration {
  explicit CommandRegistration(Command (*describe)());
};

std::vector<Command> registered_commands();

}  // namespace pushpop::cli
