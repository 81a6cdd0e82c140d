# Run as a script: joins page/ into one HTML text, and writes it to OUTPUT as a C++ constant.
set(page ${CMAKE_CURRENT_LIST_DIR}/page)
file(READ ${page}/style.css style)
set(script "")
foreach(part format dom table chart detail summary flame counters main)
  file(READ ${page}/${part}.js text)
  string(APPEND script "${text}\n")
endforeach()
file(READ ${page}/page.html html)
string(CONFIGURE "${html}" html @ONLY)
file(WRITE ${OUTPUT} "#pragma once
#include <string_view>
namespace pushpop::exports {
inline constexpr std::string_view html_page = R\"page(${html})page\";
}
")
