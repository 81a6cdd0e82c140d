#include "recorder/cupti/buffers.hpp"

#include <array>
#include <cstdlib>
#include <span>

#include "recorder/cupti/mutex.hpp"

namespace pushpop::recorder::cupti {
namespace {

struct PooledBuffer {
  std::uint8_t* bytes;
  std::uint64_t loan;  ///< 0 while it is free.
};

pthread_mutex_t pool_mutex = PTHREAD_MUTEX_INITIALIZER;
// 1 GiB at most. Past that CUPTI drops records, and counts them.
std::array<PooledBuffer, 4096> pool;
std::size_t pool_size;
std::uint64_t loans;

}  // namespace

std::uint8_t* lend_buffer() {
  const Holding holding(pool_mutex);
  for (PooledBuffer& buffer : pool) {
    if (buffer.loan != 0) continue;
    if (buffer.bytes == nullptr) {
      // From malloc, since a client that takes CUPTI over may be handed it, and free it.
      buffer.bytes = static_cast<std::uint8_t*>(std::malloc(buffer_size));
      if (buffer.bytes == nullptr) break;
      ++pool_size;
    }
    buffer.loan = ++loans;
    return buffer.bytes;
  }
  return nullptr;
}

void take_back_buffer(const std::uint8_t* bytes) {
  const Holding holding(pool_mutex);
  for (PooledBuffer& buffer : std::span(pool.data(), pool_size)) {
    if (buffer.bytes == bytes) buffer.loan = 0;
  }
}

std::uint64_t last_loan() {
  const Holding holding(pool_mutex);
  return loans;
}

bool is_any_buffer_out(std::uint64_t loan) {
  const Holding holding(pool_mutex);
  for (const PooledBuffer& buffer : std::span(pool.data(), pool_size)) {
    if (buffer.loan != 0 && buffer.loan <= loan) return true;
  }
  return false;
}

}  // namespace pushpop::recorder::cupti
