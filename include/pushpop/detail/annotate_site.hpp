// What the macros of annotate.hpp expand to.
#pragma once

#include <type_traits>

#include "annotate_counter.hpp"
#include "annotate_events.hpp"
#include "annotate_schema.hpp"

namespace pushpop::detail {

/// Named in a branch that is never taken, it keeps a disabled macro's arguments in use.
template <typename Domain>
struct Unused {
  template <typename... Arguments>
  PUSHPOP_DETAIL_HOST_DEVICE constexpr Unused(const Arguments&...) noexcept {
    if constexpr (has_name<Domain>) static_cast<void>(Domain::name);
  }
};

#if PUSHPOP_DETAIL_ENABLED
inline namespace PUSHPOP_DETAIL_MODE {

template <typename Domain>
struct Site {
  SiteCache* cache;
};

/// The arguments that may follow a name.
template <typename Domain>
struct Extras {
  PUSHPOP_DETAIL_INLINE Extras() noexcept {}
  PUSHPOP_DETAIL_INLINE explicit Extras(Color given) noexcept : color(given) {}
  template <typename T>
  PUSHPOP_DETAIL_INLINE explicit Extras(const T& value) noexcept
      : payload(detail::make_payload<Domain>(value)) {}
  template <typename T, typename Rgb>
  PUSHPOP_DETAIL_INLINE Extras(const T& value, const Rgb& given) noexcept : Extras(value) {
    if constexpr (std::is_integral_v<Rgb>) {
      color = static_cast<std::uint32_t>(given);
    } else {
      color = given;
    }
  }

  Payload payload;
  Color color = default_color;
};

class ScopedRange {
 public:
  template <typename Domain, typename Name, typename... Rest>
  PUSHPOP_DETAIL_INLINE ScopedRange(Site<Domain> site, const Name& name,
                                    const Rest&... rest) noexcept {
    if (!PUSHPOP_DETAIL_WANTED(nvtxDomainRangePushEx)) return;
    const Extras<Domain> extras{rest...};
    auto* const domain = detail::domain_handle<Domain>();
    detail::send_push(domain, site.cache, Text(name), extras.payload, extras.color);
    domain_ = domain;
    pushed_ = true;
  }

  PUSHPOP_DETAIL_INLINE ~ScopedRange() {
    if (__builtin_expect(pushed_, 0)) nvtxDomainRangePop(domain_);
  }

  ScopedRange(const ScopedRange&) = delete;
  ScopedRange& operator=(const ScopedRange&) = delete;

 private:
  nvtxDomainHandle_t domain_ = nullptr;
  bool pushed_ = false;
};

template <typename Domain, typename Name, typename... Rest>
PUSHPOP_DETAIL_INLINE void mark(Site<Domain> site, const Name& name, const Rest&... rest) noexcept {
  if (!PUSHPOP_DETAIL_WANTED(nvtxDomainMarkEx)) return;
  const Extras<Domain> extras{rest...};
  detail::send_mark(detail::domain_handle<Domain>(), site.cache, Text(name), extras.payload,
                    extras.color);
}

template <typename Domain, typename Name, typename T, typename Unit = const char*>
PUSHPOP_DETAIL_INLINE void sample([[maybe_unused]] Site<Domain> site, const Name& name, T value,
                                  [[maybe_unused]] const Unit& unit = "") noexcept {
  static_assert(is_number<T>, "a counter's value is a number");
#ifdef PUSHPOP_DETAIL_EXTENSIONS
  // The counter extension has no slot in the core to test. Any tool that takes counters in named
  // domains creates domains, and one that does not may still take the mark.
  if (!PUSHPOP_DETAIL_WANTED(nvtxDomainCreateA) && !PUSHPOP_DETAIL_WANTED(nvtxDomainMarkEx)) return;
  if (detail::send_sample<Domain>(site.cache, Text(name), value, Text(unit))) return;
#endif
  detail::mark(Site<Domain>{nullptr}, name, value);
}

}  // namespace PUSHPOP_DETAIL_MODE
#endif
}  // namespace pushpop::detail

#define PUSHPOP_DETAIL_PASTE(a, b) a##b
#define PUSHPOP_DETAIL_NUMBERED(name, number) PUSHPOP_DETAIL_PASTE(name, number)

// The public macros reach these through one more expansion, so a name that is itself a macro has
// been replaced by the time it is spelled with #.
#if PUSHPOP_DETAIL_ENABLED && !defined(__CUDA_ARCH__)

#define PUSHPOP_DETAIL_SITE(Domain, is_literal)      \
  ::pushpop::detail::Site<Domain> {                  \
    ::std::bool_constant<is_literal>::value ? [] { \
      static ::pushpop::detail::SiteCache pushpop_cache; \
      return &pushpop_cache; \
    }() : nullptr \
  }
#define PUSHPOP_DETAIL_NAMED_SITE(Domain, spelling) \
  PUSHPOP_DETAIL_SITE(Domain, ::pushpop::detail::starts_with_literal(spelling))
#define PUSHPOP_DETAIL_SCOPED(...)                                                      \
  ::pushpop::detail::ScopedRange PUSHPOP_DETAIL_NUMBERED(pushpop_range_, __COUNTER__) { \
    __VA_ARGS__                                                                         \
  }

#define PUSHPOP_DETAIL_RANGE(Domain, ...) \
  PUSHPOP_DETAIL_SCOPED(PUSHPOP_DETAIL_NAMED_SITE(Domain, #__VA_ARGS__), __VA_ARGS__)
#define PUSHPOP_DETAIL_FUNC_RANGE(Domain, ...)             \
  PUSHPOP_DETAIL_SCOPED(PUSHPOP_DETAIL_SITE(Domain, true), \
                        static_cast<const char*>(__PRETTY_FUNCTION__), __VA_ARGS__)
#define PUSHPOP_DETAIL_CALL(function, Domain, ...) \
  ::pushpop::detail::function(PUSHPOP_DETAIL_NAMED_SITE(Domain, #__VA_ARGS__), __VA_ARGS__)

#else

// CUDA's two passes over a file must meet the same lambdas, which they number to name kernels.
#if PUSHPOP_DETAIL_ENABLED
#define PUSHPOP_DETAIL_NOTHING [] {}()
#else
#define PUSHPOP_DETAIL_NOTHING static_cast<void>(0)
#endif
#define PUSHPOP_DETAIL_RANGE(Domain, ...) \
  (true ? PUSHPOP_DETAIL_NOTHING          \
        : static_cast<void>(::pushpop::detail::Unused<Domain>{__VA_ARGS__}))
#define PUSHPOP_DETAIL_FUNC_RANGE(Domain, ...) PUSHPOP_DETAIL_RANGE(Domain, 0, __VA_ARGS__)
#define PUSHPOP_DETAIL_CALL(function, Domain, ...) PUSHPOP_DETAIL_RANGE(Domain, __VA_ARGS__)

#endif
