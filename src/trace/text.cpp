#include "trace/text.hpp"

#include <utf8.h>

namespace pushpop::trace {

// Flattened, or GCC makes a call for each character, which is most of reading unique names.
[[gnu::flatten]] bool is_utf8(std::string_view bytes) {
  return utf8::is_valid(bytes.begin(), bytes.end());
}

std::string to_utf8(std::string_view bytes) {
  // utfcpp throws on a sequence that the end of the text cuts short, so end it with a whole one.
  std::string text = utf8::replace_invalid(std::string(bytes) + ' ');
  text.pop_back();
  return text;
}

}  // namespace pushpop::trace
