// The pushes and pops that make up nearly all calls: a known label, no blob, room in the block.
// Each function returns `not_fast`, having changed nothing, for any other; push_pop.hpp takes
// those.
#pragma once

#include <cstdint>
#include <cstring>

#include "recorder/block_writer.hpp"

namespace pushpop::recorder {

inline constexpr int not_fast = INT32_MIN;

namespace detail {

[[gnu::always_inline]] inline bool push_recorded(Thread& thread, std::uint32_t domain,
                                                 LabelValue label,
                                                 const nvtxEventAttributes_t* with_scalar) {
  constexpr std::uint32_t most_words = format::sized_words(sizeof(format::ScalarRecord)) + 1;
  const std::uint32_t cursor = thread.cursor;
  if (label >= format::short_labels || cursor + most_words > thread.capacity) return false;
  const std::uint64_t now = read_counter();
  const std::uint64_t ticks = now - thread.last_ticks;
  if (ticks >= format::short_push_ticks || now >= thread.due_ticks) [[unlikely]] {
    return false;
  }
  thread.last_ticks = now;
  *++thread.top = {now, domain, label, cursor, thread.sequence};
  format::Word* const words = thread.words();
  format::Word* out = words + cursor;
  if (with_scalar != nullptr) {
    out = format::write_sized(out, format::RecordType::scalar,
                              format::bytes_of(scalar_of(*with_scalar)));
  }
  *out = format::short_push(label, ticks);
  publish_length(thread, out + 1 - words);
  return true;
}

[[gnu::always_inline]] inline bool push_paused(Thread& thread, std::uint32_t domain,
                                               LabelValue label) {
  const std::uint32_t count = thread.paused_count;
  if (label > label_number_mask || count >= format::max_paused_pushes) return false;
  Frame& frame = *++thread.top;
  frame.start_ticks = 0;
  frame.state = domain | Frame::paused;
  frame.label = label;
  thread.paused_count = count + 1;
  format::SlotHeader& head = thread.slot->head;
  head.paused_labels[count] = label * format::guard;
  store_release(head.paused_count, (count + 1) * format::guard);
  return true;
}

[[gnu::always_inline]] inline bool push_keyed(Thread& thread, std::uint32_t domain,
                                              const LabelKey& key,
                                              const nvtxEventAttributes_t* with_scalar) {
  const std::uint64_t gate = __atomic_load_n(thread.gate, __ATOMIC_RELAXED);
  const bool recording = gate == thread.recording_gate;
  if ((!recording && gate != thread.paused_gate) || thread.is_stack_full()) [[unlikely]] {
    return false;
  }
  const LabelValue label = thread.labels.find(key);
  if (label == label_dropped) {
    (++thread.top)->state = domain | Frame::dropped;
    return true;
  }
  return recording ? push_recorded(thread, domain, label, with_scalar)
                   : push_paused(thread, domain, label);
}

[[gnu::always_inline]] inline int push_fast(std::uint32_t domain, const LabelKey& key,
                                            const nvtxEventAttributes_t* with_scalar) {
  Thread* const thread = this_thread;
  if (thread == nullptr || thread->mode() != Mode::idle) [[unlikely]] {
    return not_fast;
  }
  thread->enter();
  const int depth = push_keyed(*thread, domain, key, with_scalar)
                        ? static_cast<int>(thread->depths[domain]++)
                        : not_fast;
  thread->leave();
  return depth;
}

[[gnu::always_inline]] inline bool pop_top(Thread& thread, std::uint32_t domain) {
  const std::uint64_t gate = __atomic_load_n(thread.gate, __ATOMIC_RELAXED);
  const std::uint32_t state = thread.top->state;
  if (state == domain && gate == thread.recording_gate) [[likely]] {
    const std::uint64_t now = read_counter();
    const std::uint64_t ticks = now - thread.last_ticks;
    const std::uint32_t cursor = thread.cursor;
    if (ticks >= format::short_pop_ticks || now >= thread.due_ticks || cursor >= thread.capacity)
        [[unlikely]] {
      return false;
    }
    thread.last_ticks = now;
    thread.words()[cursor] = format::short_pop(ticks);
    publish_length(thread, cursor + 1);
    return true;
  }
  if (state == (domain | Frame::paused) && gate == thread.paused_gate) {
    store_release(thread.slot->head.paused_count, --thread.paused_count * format::guard);
    return true;
  }
  return state == (domain | Frame::dropped) && thread.excess_total == 0;
}

}  // namespace detail

[[gnu::always_inline]] inline int push_fast(nvtxDomainHandle_t /*domain*/, const char* text) {
  if (text == nullptr) return not_fast;
  // No longer name is in the cache.
  const std::string_view name(text, strnlen(text, max_name_size + 1));
  return detail::push_fast(0, LabelKey::of_text(0, name), nullptr);
}

[[gnu::always_inline]] inline int push_fast(nvtxDomainHandle_t handle,
                                            const nvtxEventAttributes_t* attributes) {
  const auto domain = reinterpret_cast<std::uintptr_t>(handle);
  if (domain >= max_domains || attributes == nullptr || attributes->size < sizeof *attributes ||
      static_cast<std::uint32_t>(attributes->payloadType) > NVTX_PAYLOAD_TYPE_FLOAT) [[unlikely]] {
    return not_fast;
  }
  LabelKey key;
  if (attributes->messageType == NVTX_MESSAGE_TYPE_REGISTERED) [[likely]] {
    key = LabelKey::of_string(domain,
                              reinterpret_cast<std::uintptr_t>(attributes->message.registered));
  } else if (attributes->messageType == NVTX_MESSAGE_TYPE_ASCII &&
             attributes->message.ascii != nullptr) {
    const char* const text = attributes->message.ascii;
    key = LabelKey::of_text(domain, {text, strnlen(text, max_name_size + 1)});
  } else {
    return not_fast;
  }
  key.set_style(attributes->category, attributes->colorType == NVTX_COLOR_ARGB, attributes->color);
  return detail::push_fast(domain, key, attributes->payloadType != 0 ? attributes : nullptr);
}

[[gnu::always_inline]] inline int pop_fast(nvtxDomainHandle_t handle) {
  const auto domain = reinterpret_cast<std::uintptr_t>(handle);
  Thread* const thread = this_thread;
  if (domain >= max_domains || thread == nullptr || thread->mode() != Mode::idle) [[unlikely]] {
    return not_fast;
  }
  thread->enter();
  int depth = not_fast;
  if (detail::pop_top(*thread, domain)) [[likely]] {
    --thread->top;
    depth = static_cast<int>(--thread->depths[domain]);
  }
  thread->leave();
  return depth;
}

}  // namespace pushpop::recorder
