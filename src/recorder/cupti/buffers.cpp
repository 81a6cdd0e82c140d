#include "recorder/cupti/buffers.hpp"

#include <array>
#include <cstdlib>

#include "recorder/cupti/mutex.hpp"

namespace pushpop::recorder::cupti {
namespace {

pthread_mutex_t spares_mutex = PTHREAD_MUTEX_INITIALIZER;
std::array<std::uint8_t*, 64> spare_buffers;
std::size_t spare_count;

}  // namespace

std::uint8_t* lend_buffer() {
  const Holding holding(spares_mutex);
  return spare_count != 0 ? spare_buffers[--spare_count]
                          : static_cast<std::uint8_t*>(std::malloc(buffer_size));
}

void take_back_buffer(std::uint8_t* bytes, std::size_t size) {
  if (bytes == nullptr || size != buffer_size) return;  // An earlier client of CUPTI lent it.
  const Holding holding(spares_mutex);
  if (spare_count == spare_buffers.size()) return std::free(bytes);
  spare_buffers[spare_count++] = bytes;
}

}  // namespace pushpop::recorder::cupti
