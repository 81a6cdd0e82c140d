// Tables of handlers, built and checked at compile time.
#pragma once

#include <type_traits>

#include "inject_signatures.hpp"

namespace pushpop::inject {
namespace detail {

template <Key Id>
struct Entry {
  typename Callback<Id>::Signature* handler;
};

template <Key... Ids>
struct Table : Entry<Ids>... {};

template <class>
inline constexpr bool is_table = false;
template <Key... Ids>
inline constexpr bool is_table<Table<Ids...>> = true;

// The checks are templates of their own so that the compiler's note names what is at fault. After
// a failed check the result is an empty table, which keeps the mistake to one error.

template <class Expected, class Given>
constexpr bool signature_fits() {
  constexpr bool fits = std::is_convertible_v<Given, Expected*> && !std::is_null_pointer_v<Given>;
  static_assert(fits,
                "pushpop::inject: the handler must be a function or a captureless lambda with "
                "exactly the signature of this NVTX callback");
  return fits;
}

template <auto Id>
constexpr bool is_callback_id() {
  constexpr bool exists = Callback<key_of(Id)>::exists;
  static_assert(exists,
                "pushpop::inject: this is not a callback id; use NVTX_CBID_<module>_<function>, or "
                "a member of inject::Payload, inject::Counter or inject::Memory");
  return exists;
}

template <class Repeated, bool Once>
constexpr bool is_given_once() {
  static_assert(Once, "pushpop::inject: a callback id is given twice");
  return Once;
}

template <Key Id, Key... Others>
inline constexpr bool is_none_of = ((Id != Others) && ...);

template <Key... Left, Key... Right>
constexpr auto join([[maybe_unused]] const Table<Left...>& left,
                    [[maybe_unused]] const Table<Right...>& right) {
  if constexpr ((is_given_once<Callback<Right>, is_none_of<Right, Left...>>() && ...)) {
    return Table<Left..., Right...>{static_cast<const Entry<Left>&>(left)...,
                                    static_cast<const Entry<Right>&>(right)...};
  } else {
    return Table<>{};
  }
}

template <class Left, class Right>
constexpr auto operator+(const Left& left, const Right& right) -> decltype(join(left, right)) {
  return join(left, right);
}

}  // namespace detail

/// The function type that handles the callback `Id`.
template <auto Id>
using Signature = typename detail::Callback<detail::key_of(Id)>::Signature;

/// A table with one handler: a function or a captureless lambda whose type is `Signature<Id>`.
template <auto Id, class Handler>
constexpr auto on([[maybe_unused]] Handler handler) {
  if constexpr (!detail::is_callback_id<Id>()) {
    return detail::Table<>{};
  } else if constexpr (!detail::signature_fits<Signature<Id>, Handler>()) {
    return detail::Table<>{};
  } else {
    return detail::Table<detail::key_of(Id)>{{handler}};
  }
}

/// Joins the results of `on` and of other calls of `table`, in any order. No id may occur twice.
template <class... Parts>
constexpr auto table([[maybe_unused]] const Parts&... parts) {
  constexpr bool all_tables = (detail::is_table<Parts> && ...);
  static_assert(all_tables,
                "pushpop::inject: each argument of table() must be on<id>(handler) or a table");
  if constexpr (all_tables) {
    return (detail::Table<>{} + ... + parts);
  } else {
    return detail::Table<>{};
  }
}

}  // namespace pushpop::inject
