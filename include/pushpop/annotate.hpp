// Ranges, marks and counters for C++ code, as plain NVTX. See docs/annotate.md.
//
//   struct lib { static constexpr const char* name = "lib"; };  // a domain, as in nvtx3.hpp
//
//   void read(const std::string& path, std::size_t bytes) {
//     PUSHPOP_FUNC_RANGE(bytes);
//     PUSHPOP_RANGE_IN(lib, path, bytes, pushpop::color_by_index(3));
//   }
//
// A name is a literal, which is registered once, or run-time text, which is read at each call. A
// payload is a number, an enum or a described struct. Nothing here throws.
//
// The macros evaluate each argument once, with or without a tool. With PUSHPOP_DISABLE defined they
// evaluate none, and NVTX is not needed.
#pragma once

#include "detail/annotate_site.hpp"

#if PUSHPOP_DETAIL_ENABLED
#include <sys/syscall.h>
#include <unistd.h>
#endif

/// A range from here to the end of the scope: (name[, payload][, colour]).
#define PUSHPOP_RANGE(...) PUSHPOP_RANGE_IN(::pushpop::DefaultDomain, __VA_ARGS__)
#define PUSHPOP_RANGE_IN(Domain, ...) PUSHPOP_DETAIL_RANGE(Domain, __VA_ARGS__)

/// A range named by the function's full signature: ([payload][, colour]).
#define PUSHPOP_FUNC_RANGE(...) PUSHPOP_DETAIL_FUNC_RANGE(::pushpop::DefaultDomain, __VA_ARGS__)
// The comma lets the domain stand alone, which C++17 would otherwise refuse.
#define PUSHPOP_FUNC_RANGE_IN(...) PUSHPOP_DETAIL_FUNC_RANGE(__VA_ARGS__, )

/// An instant: (name[, payload][, colour]).
#define PUSHPOP_MARK(...) PUSHPOP_MARK_IN(::pushpop::DefaultDomain, __VA_ARGS__)
#define PUSHPOP_MARK_IN(Domain, ...) PUSHPOP_DETAIL_CALL(mark, Domain, __VA_ARGS__)

/// The current value of a counter of the process: (name, number[, unit]). Where NVTX or the tool
/// has no counters, a mark that carries the number.
#define PUSHPOP_COUNTER(...) PUSHPOP_COUNTER_IN(::pushpop::DefaultDomain, __VA_ARGS__)
#define PUSHPOP_COUNTER_IN(Domain, ...) PUSHPOP_DETAIL_CALL(sample, Domain, __VA_ARGS__)

/// Lets a struct be a payload, with the listed members as named fields: (Struct, member...).
/// Write it once, after the struct and in its namespace.
#define PUSHPOP_DESCRIBE(Struct, ...)                                                              \
  [[maybe_unused]] constexpr auto pushpop_describe(::pushpop::detail::Describe<Struct>) noexcept { \
    return [](auto pushpop_visit) {                                                                \
      return pushpop_visit(#Struct, PUSHPOP_DETAIL_MEMBERS(Struct, __VA_ARGS__));                  \
    };                                                                                             \
  }                                                                                                \
  static_assert(::std::is_standard_layout<Struct>::value,                                          \
                "a described struct has standard "                                                 \
                "layout")

namespace pushpop {
inline namespace PUSHPOP_DETAIL_MODE {

/// Names the calling thread in the tool. Its name in the operating system stays as it is.
template <typename Name>
PUSHPOP_DETAIL_LOCAL void name_this_thread([[maybe_unused]] const Name& name) noexcept {
#if PUSHPOP_DETAIL_ENABLED
  detail::Text(name).with_c_string([](const char* text) {
    nvtxNameOsThreadA(static_cast<std::uint32_t>(::syscall(SYS_gettid)), text);
  });
#endif
}

}  // namespace PUSHPOP_DETAIL_MODE
}  // namespace pushpop
