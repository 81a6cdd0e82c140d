#include "recorder/extensions/registry.hpp"

#include <cerrno>

#include "recorder/process.hpp"

namespace pushpop::recorder {
namespace {

void* map_keeping_errno(std::size_t size) {
  const int earlier = errno;
  void* const memory = map_memory(size);
  errno = earlier;
  if (memory == nullptr) tally(format::Tally::out_of_memory);
  return memory;
}

detail::Registry* map_registry() {
  detail::Registry* present = load_acquire(detail::registry);
  if (present != nullptr) return present;
  auto* const fresh = static_cast<detail::Registry*>(map_keeping_errno(sizeof(detail::Registry)));
  if (fresh == nullptr || replace_if(detail::registry, present, fresh)) return fresh;
  munmap(fresh, sizeof *fresh);
  return present;
}

}  // namespace

void* keep_bytes(std::size_t size) {
  detail::Registry* const registry = map_registry();
  if (registry == nullptr) return nullptr;
  size = format::round_up(size, 64);
  const std::size_t end = add_and_fetch(registry->bytes_used, size);
  if (end <= registry->bytes.size()) return registry->bytes.data() + (end - size);
  tally(format::Tally::too_many_definitions);
  return nullptr;
}

const RegistryKey* enroll(const RegistryKey* object) {
  detail::Registry& registry = *detail::registry;
  if (add_and_fetch(registry.count, 1) > registry.index.size() / 2) {
    tally(format::Tally::too_many_definitions);
    return nullptr;
  }
  for (std::size_t place = detail::Registry::home_of(*object);; ++place) {
    const RegistryKey* present = nullptr;
    if (replace_if(registry.index[place % registry.index.size()], present, object)) return object;
    if (*present == *object) return present;
  }
}

Scratch::Scratch(std::size_t size)
    : size_(size),
      data_(size <= small_.size() ? small_.data() : static_cast<char*>(map_keeping_errno(size))) {}

Scratch::~Scratch() {
  if (data_ != nullptr && data_ != small_.data()) munmap(data_, size_);
}

}  // namespace pushpop::recorder
