// What attributes and their values become in NVTX.
#pragma once

#include <charconv>
#include <cstdint>
#include <cstdio>
#include <string_view>
#include <type_traits>

#include "annotate_events.hpp"
#include "annotate_registry.hpp"

namespace pushpop::detail {

constexpr Color color_of(std::string_view text) noexcept {
  return color_by_index(detail::stable_hash(text));
}

/// The value is the attribute's domain.
using AttributeEntry = Registry<void*>::Entry;

inline namespace PUSHPOP_DETAIL_MODE {

/// Exported even under -fvisibility=hidden, so that a name means one attribute in all libraries.
__attribute__((visibility("default"))) inline Registry<void*> known_attributes;

#if PUSHPOP_DETAIL_ENABLED

PUSHPOP_DETAIL_LOCAL inline const AttributeEntry* find_attribute(std::string_view name,
                                                                 bool nested) noexcept {
  return known_attributes.get(Text(name).view(), nested, [nested](const char* terminated) -> void* {
    return nested ? nullptr : nvtxDomainCreateA(terminated);
  });
}

PUSHPOP_DETAIL_INLINE nvtxDomainHandle_t domain_of(const AttributeEntry& attribute) noexcept {
  return static_cast<nvtxDomainHandle_t>(attribute.value);
}

/// `color` is null to colour by value.
template <typename Value>
PUSHPOP_DETAIL_INLINE void push_region(const AttributeEntry& attribute, const Value& value,
                                       const Color* color) noexcept {
  if (!PUSHPOP_DETAIL_WANTED(nvtxDomainRangePushEx)) return;
  const auto push = [&](Text text, const Payload& payload) {
    detail::send_push(detail::domain_of(attribute), nullptr, text.within_stack_limit(), payload,
                      color != nullptr ? *color : detail::color_of(text.view()));
  };
  if constexpr (std::is_same_v<Value, bool>) {
    push(Text(value ? "true" : "false"), detail::number_payload(value));
  } else if constexpr (std::is_arithmetic_v<Value>) {
    char digits[64];
    *std::to_chars(digits, digits + sizeof digits - 1, +value).ptr = '\0';
    push(Text(+digits), detail::number_payload(value));
  } else {
    push(Text(value), Payload());
  }
}

PUSHPOP_DETAIL_INLINE void pop_region(const AttributeEntry& attribute) noexcept {
  nvtxDomainRangePop(detail::domain_of(attribute));
}

PUSHPOP_DETAIL_OUTLINE inline void mark_mistake(const AttributeEntry* attribute,
                                                const char* mistake) noexcept {
  if (!PUSHPOP_DETAIL_WANTED(nvtxDomainMarkEx)) return;
  constexpr Color red = 0xFF0000;
  char text[256];
  std::snprintf(text, sizeof text, "%s: %.200s", mistake,
                attribute != nullptr ? attribute->name : "?");
  detail::send_mark(nullptr, nullptr, Text(text), Payload(), red);
}

#else

inline const AttributeEntry* find_attribute(std::string_view name, bool nested) noexcept {
  return known_attributes.get(Text(name).view(), nested, [](const char*) { return nullptr; });
}
template <typename Value>
void push_region(const AttributeEntry&, const Value&, const Color*) noexcept {}
inline void pop_region(const AttributeEntry&) noexcept {}
inline void mark_mistake(const AttributeEntry*, const char*) noexcept {}

#endif

}  // namespace PUSHPOP_DETAIL_MODE
}  // namespace pushpop::detail
