#include "recorder/extensions/blob_push.hpp"

#include <cstring>

#include "recorder/block_writer.hpp"
#include "recorder/extensions/blobs.hpp"
#include "recorder/extensions/schemas.hpp"
#include "recorder/push_pop.hpp"

namespace pushpop::recorder {
namespace {

constexpr std::size_t largest_quick_blob = 1024;

/// Whether its bytes and its schema's id can be recorded as they are.
[[gnu::always_inline]] inline bool is_quick_blob(const nvtxPayloadData_t& blob) {
  return blob.size <= largest_quick_blob && blob.payload != nullptr &&
         blob.schemaId >= format::first_static_id && blob.schemaId != format::address_table_schema;
}

/// Returns false, having changed nothing, if anything about the push is special.
[[gnu::always_inline]] inline bool push_quick_blob(Thread& thread, std::uint32_t domain,
                                                   const LabelKey& key,
                                                   const nvtxPayloadData_t& blob) {
  const LabelValue label = thread.labels.find(key);
  const std::uint64_t ticks = thread.now - thread.last_ticks;
  const std::uint32_t cursor = thread.cursor;
  const std::size_t size = sizeof blob.schemaId + blob.size;
  const std::size_t words = format::sized_words(size);
  if (!thread.recording || thread.delayed || thread.excess_total != 0 ||
      thread.interrupted != nullptr || thread.is_stack_full() || label >= format::short_labels ||
      ticks >= format::short_push_ticks || cursor + words >= thread.capacity) [[unlikely]] {
    return false;
  }
  thread.last_ticks = thread.now;
  *++thread.top = {.start_ticks = thread.now,
                   .state = domain,
                   .label = label,
                   .attachments = cursor,
                   .origin = thread.sequence};
  format::Word* const out = thread.words() + cursor;
  out[words - 1] = 0;
  out[0] = format::record_word(format::RecordType::blob, size);
  std::memcpy(out + 1, &blob.schemaId, sizeof blob.schemaId);
  std::memcpy(out + 3, blob.payload, blob.size);
  out[words] = format::short_push(label, ticks);
  publish_length(thread, cursor + words + 1);
  return true;
}

[[gnu::always_inline]] inline bool needs_reading(std::uint32_t domain,
                                                 const nvtxPayloadData_t& blob) {
  const KnownType* const type =
      load_acquire(schemas_need_reading) ? find_type(domain, blob.schemaId) : nullptr;
  return type != nullptr && (type->has_pointers || type->message != nullptr);
}

[[gnu::always_inline]] inline bool push_by_attributes(Thread& thread, std::uintptr_t domain,
                                                      const nvtxEventAttributes_t& attributes) {
  const auto* const blob = reinterpret_cast<const nvtxPayloadData_t*>(attributes.payload.ullValue);
  if (domain >= max_domains || attributes.payloadType != NVTX_PAYLOAD_TYPE_EXT ||
      attributes.reserved0 != 1 || blob == nullptr || !is_quick_blob(*blob) ||
      needs_reading(domain, *blob)) [[unlikely]] {
    return false;
  }
  const auto push_named = [&](LabelKey key) __attribute__((always_inline)) {
    key.set_style(attributes.category, attributes.colorType == NVTX_COLOR_ARGB, attributes.color);
    return push_quick_blob(thread, domain, key, *blob);
  };
  if (attributes.messageType == NVTX_MESSAGE_TYPE_REGISTERED) {
    return push_named(LabelKey::of_string(
        domain, reinterpret_cast<std::uintptr_t>(attributes.message.registered)));
  }
  const char* const text = attributes.message.ascii;
  return attributes.messageType == NVTX_MESSAGE_TYPE_ASCII && text != nullptr &&
         push_named(LabelKey::of_text(domain, {text, strnlen(text, max_name_size + 1)}));
}

[[gnu::always_inline]] inline bool push_by_message_entry(Thread& thread, std::uintptr_t domain,
                                                         const nvtxPayloadData_t& blob) {
  const KnownType* const type =
      domain < max_domains && is_quick_blob(blob) ? find_type(domain, blob.schemaId) : nullptr;
  if (type == nullptr || type->has_pointers) return false;
  if (type->message == nullptr)
    return push_quick_blob(thread, domain, LabelKey::of_text(domain, {}), blob);
  const KnownEntry& message = *type->message;
  if (message.shape.storage != format::Storage::embedded ||
      message.offset + message.layout.size > blob.size)
    return false;
  const std::string_view bytes(static_cast<const char*>(blob.payload) + message.offset,
                               message.layout.size);
  if (message.entry.type == format::types::registered_string) {
    return push_quick_blob(thread, domain,
                           LabelKey::of_string(domain, format::load<std::uint64_t>(bytes)), blob);
  }
  return (message.entry.type == NVTX_PAYLOAD_ENTRY_TYPE_CSTRING ||
          message.entry.type == NVTX_PAYLOAD_ENTRY_TYPE_CSTRING_UTF8) &&
         push_quick_blob(
             thread, domain,
             LabelKey::of_text(domain, {bytes.data(), strnlen(bytes.data(), bytes.size())}), blob);
}

[[gnu::noinline]] int push_attributes_slowly(Thread& thread, nvtxDomainHandle_t domain,
                                             const nvtxEventAttributes_t* attributes) {
  return push(thread, read_event(thread, domain, attributes));
}

[[gnu::noinline]] int push_blobs_slowly(Thread& thread, nvtxDomainHandle_t domain,
                                        const nvtxPayloadData_t* blobs, std::size_t count) {
  return push(thread, event_of_blobs(thread, domain, blobs, count));
}

}  // namespace

int push_with_blobs(nvtxDomainHandle_t handle, const nvtxEventAttributes_t* attributes) {
  const Call call;
  if (!call) return depth_error;
  const auto domain = reinterpret_cast<std::uintptr_t>(handle);
  return push_by_attributes(*call, domain, *attributes)
             ? static_cast<int>(call->depths[domain]++)
             : push_attributes_slowly(*call, handle, attributes);
}

int on_push_payload(nvtxDomainHandle_t handle, const nvtxPayloadData_t* blobs, std::size_t count) {
  const Call call;
  if (!call) return depth_error;
  const auto domain = reinterpret_cast<std::uintptr_t>(handle);
  return count == 1 && blobs != nullptr && push_by_message_entry(*call, domain, *blobs)
             ? static_cast<int>(call->depths[domain]++)
             : push_blobs_slowly(*call, handle, blobs, count);
}

}  // namespace pushpop::recorder
