// A small I/O library, annotated with pushpop/annotate.hpp.
//
//   pushpop record -o run -- build/programs/example_annotate
#include <atomic>
#include <chrono>
#include <cstddef>
#include <pushpop/annotate.hpp>
#include <string>
#include <thread>
#include <vector>

namespace io {

struct domain {
  static constexpr const char* name = "io";
};

struct Request {
  std::size_t offset;
  std::size_t bytes;
};
PUSHPOP_DESCRIBE(Request, offset, bytes);

std::atomic<std::size_t> in_flight{0};

void read_chunk(const Request& request, std::size_t index) {
  PUSHPOP_RANGE_IN(domain, "read", request, pushpop::color_by_index(index));
  if (index % 3 == 0) PUSHPOP_MARK_IN(domain, "miss", request.offset);
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void read_file(const std::string& path, std::size_t bytes) {
  PUSHPOP_FUNC_RANGE_IN(domain, bytes);
  PUSHPOP_RANGE_IN(domain, path);
  constexpr std::size_t chunk = 1 << 20;
  for (std::size_t index = 0; index * chunk < bytes; ++index) {
    // Arguments are not evaluated under PUSHPOP_DISABLE, so the counting stays outside them.
    in_flight += chunk;
    PUSHPOP_COUNTER_IN(domain, "in flight", in_flight.load(), "bytes");
    read_chunk({index * chunk, chunk}, index);
    in_flight -= chunk;
    PUSHPOP_COUNTER_IN(domain, "in flight", in_flight.load(), "bytes");
  }
}

}  // namespace io

int main() {
  PUSHPOP_FUNC_RANGE();
  std::vector<std::thread> readers;
  for (const std::string number : {"0", "1"}) {
    readers.emplace_back([number] {
      pushpop::name_this_thread("reader " + number);
      io::read_file("shard" + number + ".bin", 4 << 20);
    });
  }
  for (std::thread& reader : readers) reader.join();
}
