// The actor's language. Statements end at a semicolon or a line's end:
//
//   VERB WORD... KEY=VALUE... { BODY }
//
// In a word, %XX is a byte, ~ alone is the empty text, and # is the index of the innermost repeat.
#pragma once

#include <cstdint>
#include <istream>
#include <map>
#include <string>
#include <vector>

struct Statement {
  std::string verb;
  std::vector<std::string> words;
  std::map<std::string, std::string> options;
  std::vector<Statement> body;

  static inline thread_local long index = 0;

  bool has(const std::string& key) const { return options.contains(key); }
  std::string word(std::size_t place) const { return expand(words.at(place)); }
  std::string option(const std::string& key) const {
    return has(key) ? expand(options.at(key)) : "";
  }
  long number(std::size_t place) const { return std::stol(word(place), nullptr, 0); }
  long number(const std::string& key) const {
    return has(key) ? std::stol(option(key), nullptr, 0) : 0;
  }

  static std::string expand(const std::string& raw) {
    std::string text;
    for (std::size_t at = 0; at < raw.size() && raw != "~"; ++at) {
      if (raw[at] == '#') {
        text += std::to_string(index);
      } else if (raw[at] == '%') {
        text += static_cast<char>(std::stoi(raw.substr(at + 1, 2), nullptr, 16));
        at += 2;
      } else {
        text += raw[at];
      }
    }
    return text;
  }
};

inline std::vector<Statement> parse_script(std::streambuf& input) {
  std::vector<Statement> script;
  Statement statement;
  std::string word;
  for (int byte = 0; byte != EOF && byte != '}';) {
    byte = input.sbumpc();
    if (byte > ' ' && byte != ';' && byte != '{' && byte != '}') {
      word += static_cast<char>(byte);
      continue;
    }
    if (statement.verb.empty()) {
      statement.verb = word;
    } else if (const std::size_t equals = word.find('='); equals != std::string::npos) {
      statement.options[word.substr(0, equals)] = word.substr(equals + 1);
    } else if (!word.empty()) {
      statement.words.push_back(word);
    }
    word.clear();
    if (byte == '{') statement.body = parse_script(input);
    if (byte != ' ' && !statement.verb.empty()) {
      script.push_back(std::move(statement));
      statement = {};
    }
  }
  return script;
}
