// The actor's NVTX calls. Each must leave errno alone, and return what `returns=` says.
//
// `via=` picks the call: A, W, Ex, ExW, registered or registeredW. With `domain=` it is the
// nvtxDomain... one; `domain=NULL` passes null, and a number with 0x passes a made-up handle.
#pragma once

#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <cassert>
#include <cerrno>
#include <cstdlib>

#include "script.hpp"

using Verbs = std::map<std::string, void (*)(const Statement&)>;

template <typename Function, typename... Arguments>
auto call(Function function, Arguments... arguments) {
  struct ErrnoCheck {
    ErrnoCheck() { errno = EDOM; }
    ~ErrnoCheck() { assert(errno == EDOM); }
  } const check;
  return function(arguments...);
}

inline std::wstring widen(const std::string& text) {
  std::wstring wide(text.size(), L'\0');
  wide.resize(std::mbstowcs(wide.data(), text.c_str(), wide.size()));
  return wide;
}

inline bool is_wide(const Statement& s) { return s.option("via").ends_with("W"); }

inline nvtxDomainHandle_t domain_of(const Statement& s) {
  const std::string name = s.option("domain");
  if (name.empty() || name == "NULL") return nullptr;
  if (name.starts_with("0x")) return reinterpret_cast<nvtxDomainHandle_t>(s.number("domain"));
  static thread_local std::map<std::string, nvtxDomainHandle_t> domains;
  nvtxDomainHandle_t& domain = domains[name];
  if (domain == nullptr) {
    domain = is_wide(s) ? call(nvtxDomainCreateW, widen(name).c_str())
                        : call(nvtxDomainCreateA, name.c_str());
  }
  assert(domain != nullptr);
  return domain;
}

/// The first word is the name, and NULL is a null pointer.
struct Message {
  explicit Message(const Statement& s) : text(s.word(0)), wide(is_wide(s) ? widen(text) : L"") {
    if (s.has("code")) wide += static_cast<wchar_t>(s.number("code"));
    if (s.option("via").starts_with("registered")) {
      static thread_local std::map<std::string, nvtxStringHandle_t> strings;
      nvtxStringHandle_t& handle = strings[text];
      if (handle == nullptr) {
        handle = is_wide(s) ? call(nvtxDomainRegisterStringW, domain_of(s), wide.c_str())
                            : call(nvtxDomainRegisterStringA, domain_of(s), text.c_str());
      }
      assert(handle != nullptr);
      type = NVTX_MESSAGE_TYPE_REGISTERED;
      value.registered = handle;
    } else if (is_wide(s)) {
      type = NVTX_MESSAGE_TYPE_UNICODE;
      value.unicode = text == "NULL" ? nullptr : wide.c_str();
    } else {
      value.ascii = text == "NULL" ? nullptr : text.c_str();
    }
    if (s.has("message_type")) type = static_cast<std::int32_t>(s.number("message_type"));
  }

  std::string text;
  std::wstring wide;
  std::int32_t type = NVTX_MESSAGE_TYPE_ASCII;
  nvtxMessageValue_t value{};
};

inline nvtxEventAttributes_t attributes_of(const Statement& s, const Message& message) {
  nvtxEventAttributes_t a{};
  a.version = NVTX_VERSION;
  a.size = s.has("size") ? s.number("size") : sizeof a;
  a.category = s.number("category");
  a.colorType = s.has("color") ? NVTX_COLOR_ARGB : NVTX_COLOR_UNKNOWN;
  a.color = s.has("color") ? s.number("color") : 0xBAD;
  a.messageType = message.type;
  a.message = message.value;
  a.payloadType = static_cast<std::int32_t>(s.number("payload_type"));
  a.payload.ullValue = 0xBAD0'BAD0'BAD0'BAD0;
  const auto uses = [&](const char* key, nvtxPayloadType_t type) {
    if (s.has(key)) a.payloadType = type;
    return s.has(key);
  };
  auto& payload = a.payload;
  if (uses("u64", NVTX_PAYLOAD_TYPE_UNSIGNED_INT64)) payload.ullValue = stoull(s.option("u64"));
  if (uses("i64", NVTX_PAYLOAD_TYPE_INT64)) payload.llValue = s.number("i64");
  if (uses("f64", NVTX_PAYLOAD_TYPE_DOUBLE)) payload.dValue = stod(s.option("f64"));
  if (uses("u32", NVTX_PAYLOAD_TYPE_UNSIGNED_INT32)) payload.uiValue = s.number("u32");
  if (uses("i32", NVTX_PAYLOAD_TYPE_INT32)) payload.iValue = stoi(s.option("i32"));
  if (uses("f32", NVTX_PAYLOAD_TYPE_FLOAT)) payload.fValue = stof(s.option("f32"));
  return a;
}

template <typename A, typename W, typename Ex, typename DomainEx>
auto event(const Statement& s, A narrow, W wide, Ex extended, DomainEx in_domain) {
  const Message message(s);
  if (s.option("via") == "W") return call(wide, message.value.unicode);
  if (s.option("via") == "A" || s.options.size() == s.options.count("returns"))
    return call(narrow, message.value.ascii);
  const nvtxEventAttributes_t attributes = attributes_of(s, message);
  const auto* const pointer = s.option("attributes") == "NULL" ? nullptr : &attributes;
  return s.has("domain") ? call(in_domain, domain_of(s), pointer) : call(extended, pointer);
}

inline void check_result(const Statement& s, int result) {
  assert(!s.has("returns") || result == s.number("returns"));
}

inline std::array<nvtxRangeId_t, 1 << 16> range_ids;
/// Of the thread that last said `volunteer`.
inline pid_t volunteer_tid;
inline pthread_t volunteer_pthread;

inline void name_thread(const Statement& s) {
  const Message message(s);
  const pid_t tid = s.has("other") ? volunteer_tid : gettid();
  const pthread_t pthread = s.has("other") ? volunteer_pthread : pthread_self();
  const std::string route = s.option("route");
  if (route == "kernel") {
    pthread_setname_np(pthread, message.text.c_str());
  } else if (route == "native" || route == "posix") {
    nvtxResourceAttributes_t resource{};
    resource.version = NVTX_VERSION;
    resource.size = sizeof resource;
    resource.identifierType = route == "native" ? NVTX_RESOURCE_TYPE_GENERIC_THREAD_NATIVE
                                                : NVTX_RESOURCE_TYPE_GENERIC_THREAD_POSIX;
    resource.identifier.ullValue = route == "native" ? tid : pthread;
    resource.messageType = message.type;
    resource.message = message.value;
    call(nvtxDomainResourceDestroy, call(nvtxDomainResourceCreate, domain_of(s), &resource));
  } else {
    const auto id = static_cast<std::uint32_t>(route == "cut_pthread" ? pthread : tid);
    is_wide(s) ? call(nvtxNameOsThreadW, id, message.value.unicode)
               : call(nvtxNameOsThreadA, id, message.value.ascii);
  }
}

inline void name_category(const Statement& s) {
  const Message message(s);
  const auto id = static_cast<std::uint32_t>(s.number("id"));
  if (s.has("domain")) {
    is_wide(s) ? call(nvtxDomainNameCategoryW, domain_of(s), id, message.value.unicode)
               : call(nvtxDomainNameCategoryA, domain_of(s), id, message.value.ascii);
  } else {
    is_wide(s) ? call(nvtxNameCategoryW, id, message.value.unicode)
               : call(nvtxNameCategoryA, id, message.value.ascii);
  }
}

inline Verbs nvtx_verbs() {
  using S = const Statement&;
  return {
      {"push",
       [](S s) {
         check_result(
             s, event(s, nvtxRangePushA, nvtxRangePushW, nvtxRangePushEx, nvtxDomainRangePushEx));
       }},
      {"pop",
       [](S s) {
         check_result(
             s, s.has("domain") ? call(nvtxDomainRangePop, domain_of(s)) : call(nvtxRangePop));
       }},
      {"mark", [](S s) { event(s, nvtxMarkA, nvtxMarkW, nvtxMarkEx, nvtxDomainMarkEx); }},
      {"start",
       [](S s) {
         const nvtxRangeId_t id = range_ids.at(s.number("id")) =
             event(s, nvtxRangeStartA, nvtxRangeStartW, nvtxRangeStartEx, nvtxDomainRangeStartEx);
         assert(id != 0 && id <= INT32_MAX);
       }},
      {"end",
       [](S s) {
         const nvtxRangeId_t id = s.has("raw") ? s.number("raw") : range_ids.at(s.number("id"));
         s.has("domain") ? call(nvtxDomainRangeEnd, domain_of(s), id) : call(nvtxRangeEnd, id);
       }},
      {"register", [](S s) { Message{s}; }},
      {"initialize", [](S) { call(nvtxInitialize, nullptr); }},
      {"destroy", [](S s) { call(nvtxDomainDestroy, domain_of(s)); }},
      {"category", name_category},
      {"name_thread", name_thread},
      {"volunteer",
       [](S) {
         volunteer_tid = gettid();
         volunteer_pthread = pthread_self();
       }},
  };
}
