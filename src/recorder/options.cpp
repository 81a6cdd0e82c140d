#include "recorder/options.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "recorder/file.hpp"
#include "settings/ranks.hpp"

namespace pushpop::recorder {
namespace {

namespace key = settings::key;

/// Linux allows no longer variable.
std::array<char, 128 << 10> option_text;
std::size_t option_text_size;

std::string_view unescape(std::string_view value) {
  char* const begin = option_text.data() + option_text_size;
  char* out = begin;
  for (std::size_t at = 0; at < value.size() && out < &option_text.back(); ++at) {
    unsigned char byte = value[at];
    if (byte == '%' && at + 2 < value.size()) {
      std::from_chars(&value[at + 1], &value[at + 1] + 2, byte, 16);
      at += 2;
    }
    *out++ = static_cast<char>(byte);
  }
  option_text_size = std::min<std::size_t>(out + 1 - option_text.data(), option_text.size() - 1);
  return {begin, static_cast<std::size_t>(out - begin)};
}

void set_option(std::string_view name, std::string_view value) {
  using List = std::pair<std::string_view, Patterns*>;
  for (const auto& [known, list] :
       {List{key::include, &options.include}, List{key::exclude, &options.exclude},
        List{key::include_domain, &options.include_domain},
        List{key::exclude_domain, &options.exclude_domain}, List{key::capture, &options.capture}}) {
    if (name == known && list->count < list->items.size()) list->items[list->count++] = value;
  }
  using Number = std::pair<std::string_view, std::uint64_t*>;
  for (const auto& [known, number] :
       {Number{key::first_instance, &options.first_instance},
        Number{key::last_instance, &options.last_instance},
        Number{key::delay_ns, &options.delay_ns}, Number{key::duration_ns, &options.duration_ns},
        Number{key::paused, &options.paused}, Number{key::ring_size, &options.ring_size},
        Number{key::max_size, &options.max_size},
        Number{key::monotonic_clock, &options.monotonic_clock},
        Number{key::launch_ns, &options.launch_ns}, Number{key::launch_boot, &options.launch_boot},
        Number{key::launch_id, &options.launch_id}, Number{key::gpu, &options.gpu}}) {
    if (name == known) std::from_chars(value.data(), value.data() + value.size(), *number);
  }
  if (name == key::cupti_path) options.cupti_path = value;
}

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view front(text.data(), std::min(text.find(separator), text.size()));
  text.remove_prefix(std::min(front.size() + 1, text.size()));
  return front;
}

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

void read_options() {
  static Path directory;
  const std::string_view output = variable(settings::output_variable);
  if (!output.empty() && !output.starts_with('/')) {
    static std::array<char, PATH_MAX> current;
    if (getcwd(current.data(), current.size()) != nullptr) directory << current.data() << "/";
  }
  options.directory = (directory << output).view();

  for (std::string_view rest = variable(settings::options_variable); !rest.empty();) {
    std::string_view word = take_until(rest, settings::option_separator);
    const std::string_view name = take_until(word, '=');
    set_option(name, unescape(word));
  }
}

RankChoice rank_choice() {
  RankChoice choice = RankChoice::all;
  for (std::string_view rest = variable(settings::options_variable); !rest.empty();) {
    std::string_view word = take_until(rest, settings::option_separator);
    if (take_until(word, '=') != key::ranks) continue;
    settings::RankSpan span;
    for (std::int32_t* const end : {&span.first, &span.last}) {
      const std::string_view number = take_until(word, '-');
      std::from_chars(number.data(), number.data() + number.size(), *end);
    }
    if (span.contains(settings::own_place().rank)) return RankChoice::chosen;
    choice = RankChoice::left_out;
  }
  return choice;
}

}  // namespace pushpop::recorder
