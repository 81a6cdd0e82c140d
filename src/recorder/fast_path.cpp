// Each case has a small function that ends in a jump to a more general one, so that the commonest
// calls nothing and saves no register.
#include "recorder/fast_path.hpp"

#include "recorder/block_writer.hpp"
#include "recorder/extensions/blob_push.hpp"
#include "recorder/push_pop.hpp"

namespace pushpop::recorder {
namespace {

using EventAttributes = nvtxEventAttributes_t;

template <typename Message>
[[gnu::noinline]] int push_slowly(nvtxDomainHandle_t domain, Message message) {
  const Call call;
  return call ? push(*call, read_event(*call, domain, message)) : depth_error;
}

[[gnu::noinline]] int pop_slowly(nvtxDomainHandle_t domain) {
  const Call call;
  return call ? pop(*call, read_domain(*call, domain)) : depth_error;
}

/// The calling thread, entered; or null if that takes a Call.
[[gnu::always_inline]] inline Thread* try_enter() {
  Thread* const thread = current_thread();
  if (thread == nullptr || thread->mode() != Mode::idle) [[unlikely]] {
    return nullptr;
  }
  thread->enter();
  return thread;
}

[[gnu::always_inline]] inline int leave_with(Thread& thread, std::uint32_t depth) {
  thread.leave();
  return static_cast<int>(depth);
}

// The functions that return a bool have changed nothing if it is false.

[[gnu::always_inline]] inline bool push_recorded(Thread& thread, std::uint32_t domain,
                                                 LabelValue label,
                                                 const EventAttributes* with_scalar) {
  constexpr std::uint32_t most_words = format::sized_words(sizeof(format::ScalarRecord)) + 1;
  const std::uint64_t now = read_counter();
  const std::uint64_t ticks = now - thread.last_ticks;
  const std::uint32_t cursor = thread.cursor;
  if (ticks >= format::short_push_ticks || now >= thread.due_ticks ||
      cursor + most_words > thread.capacity) [[unlikely]] {
    return false;
  }
  thread.last_ticks = now;
  *++thread.top = {now, domain, label, cursor, thread.sequence};
  format::Word* out = thread.words() + cursor;
  if (with_scalar != nullptr) {
    out = format::write_sized(out, format::RecordType::scalar,
                              format::bytes_of(scalar_of(*with_scalar)));
  }
  *out = format::short_push(label, ticks);
  publish_length(thread, cursor + (with_scalar != nullptr ? most_words : 1));
  return true;
}

[[gnu::always_inline]] inline bool push_paused(Thread& thread, std::uint32_t domain,
                                               LabelValue label) {
  const std::uint64_t count = thread.paused_count;
  if (count >= format::max_paused_pushes) [[unlikely]] {
    return false;
  }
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

[[gnu::always_inline]] inline bool push_label(Thread& thread, std::uint32_t domain,
                                              LabelValue label,
                                              const EventAttributes* with_scalar) {
  if (thread.is_stack_full()) [[unlikely]] {
    return false;
  }
  if (label < format::short_labels) [[likely]] {
    const std::uint64_t gate = __atomic_load_n(thread.gate, __ATOMIC_RELAXED);
    // A jump hides behind reading the counter, so the paused case gets the straight line.
    if (gate == thread.paused_gate) [[likely]] {
      return push_paused(thread, domain, label);
    }
    return gate == thread.recording_gate && push_recorded(thread, domain, label, with_scalar);
  }
  if (label != label_dropped || thread.excess_total != 0) return false;
  (++thread.top)->state = domain | Frame::dropped;
  return true;
}

/// The attributes are whole, and the domain is in range.
[[gnu::noinline]] int push_by_key(nvtxDomainHandle_t handle, const EventAttributes* attributes) {
  const auto domain = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(handle));
  const bool is_registered = attributes->messageType == NVTX_MESSAGE_TYPE_REGISTERED;
  const bool is_narrow =
      attributes->messageType == NVTX_MESSAGE_TYPE_ASCII && attributes->message.ascii != nullptr;
  if ((!is_registered && !is_narrow) ||
      static_cast<std::uint32_t>(attributes->payloadType) > NVTX_PAYLOAD_TYPE_FLOAT) {
    return push_with_blobs(handle, attributes);
  }
  LabelKey key =
      is_narrow ? LabelKey::of_c_string(domain, attributes->message.ascii)
                : LabelKey::of_string(
                      domain, reinterpret_cast<std::uintptr_t>(attributes->message.registered));
  key.set_style(attributes->category, attributes->colorType == NVTX_COLOR_ARGB, attributes->color);
  if (Thread* const thread = try_enter()) {
    const LabelValue label = thread->labels.find(key);
    if (push_label(*thread, domain, label, attributes->payloadType != 0 ? attributes : nullptr)) {
      if (is_registered) thread->labels.note_recent(domain, *attributes, label);
      return leave_with(*thread, thread->depths[domain]++);
    }
    thread->leave();
  }
  return push_slowly(handle, attributes);
}

[[gnu::always_inline]] inline int push_registered(nvtxDomainHandle_t handle,
                                                  const EventAttributes* attributes,
                                                  const EventAttributes* with_scalar) {
  const auto domain = reinterpret_cast<std::uintptr_t>(handle);
  if (Thread* const thread = try_enter()) {
    if (push_label(*thread, domain, thread->labels.find_recent(domain, *attributes), with_scalar))
        [[likely]] {
      return leave_with(*thread, thread->depths[domain]++);
    }
    thread->leave();
  }
  return push_by_key(handle, attributes);
}

[[gnu::noinline]] int push_with_payload(nvtxDomainHandle_t handle,
                                        const EventAttributes* attributes) {
  const bool is_scalar =
      static_cast<std::uint32_t>(attributes->payloadType) <= NVTX_PAYLOAD_TYPE_FLOAT;
  return is_scalar ? push_registered(handle, attributes, attributes)
                   : push_with_blobs(handle, attributes);
}

[[gnu::always_inline]] inline bool pop_top(Thread& thread, std::uint32_t domain) {
  const std::uint32_t state = thread.top->state;
  if (state == (domain | Frame::paused)) [[likely]] {
    if (__atomic_load_n(thread.gate, __ATOMIC_RELAXED) != thread.paused_gate) [[unlikely]] {
      return false;
    }
    store_release(thread.slot->head.paused_count, --thread.paused_count * format::guard);
    return true;
  }
  if (state == domain) {
    if (__atomic_load_n(thread.gate, __ATOMIC_RELAXED) != thread.recording_gate) [[unlikely]] {
      return false;
    }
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
  return state == (domain | Frame::dropped) && thread.excess_total == 0;
}

[[gnu::always_inline]] inline int pop_in(nvtxDomainHandle_t handle) {
  const auto domain = reinterpret_cast<std::uintptr_t>(handle);
  if (Thread* const thread = domain < max_domains ? try_enter() : nullptr) [[likely]] {
    if (pop_top(*thread, domain)) [[likely]] {
      --thread->top;
      return leave_with(*thread, --thread->depths[domain]);
    }
    thread->leave();
  }
  return pop_slowly(handle);
}

[[gnu::constructor]] void prepare_fast_path() { find_this_thread_offset(); }

}  // namespace

[[gnu::flatten]] int on_push_narrow(const char* text) {
  if (text != nullptr) [[likely]] {
    const LabelKey key = LabelKey::of_c_string(0, text);
    if (Thread* const thread = try_enter()) {
      if (push_label(*thread, 0, thread->labels.find(key), nullptr)) [[likely]] {
        return leave_with(*thread, thread->depths[0]++);
      }
      thread->leave();
    }
  }
  return push_slowly(nullptr, text);
}

int on_push_wide(const wchar_t* text) { return push_slowly(nullptr, text); }

int on_push(nvtxDomainHandle_t domain, const EventAttributes* attributes) {
  if (reinterpret_cast<std::uintptr_t>(domain) >= max_domains || attributes == nullptr ||
      attributes->size < sizeof *attributes) [[unlikely]] {
    return push_slowly(domain, attributes);
  }
  if (attributes->messageType != NVTX_MESSAGE_TYPE_REGISTERED) [[unlikely]] {
    return push_by_key(domain, attributes);
  }
  if (attributes->payloadType != NVTX_PAYLOAD_UNKNOWN) [[unlikely]] {
    return push_with_payload(domain, attributes);
  }
  return push_registered(domain, attributes, nullptr);
}

int on_pop(nvtxDomainHandle_t domain) { return pop_in(domain); }

int on_pop_default() { return pop_in(nullptr); }

}  // namespace pushpop::recorder
