// A read function that takes host or device memory, in a binary that also runs with no GPU.
//
//   pushpop record -- example_cuda FILE
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <pushpop/annotate.hpp>
#include <pushpop/cuda.hpp>
#include <system_error>
#include <vector>

namespace {

namespace pc = pushpop::cuda;

/// Stands for the library's own way of calling the driver.
template <class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name))(arguments...) != 0) {
    throw std::runtime_error(std::string(name) + " failed");
  }
}

void read_anywhere(int file, void* destination, std::size_t size, std::size_t offset) {
  if (pc::is_host_memory(destination)) {
    PUSHPOP_RANGE("read to host", size);
    if (pread(file, destination, size, pc::to_off_t(offset)) != pc::to_ssize_t(size)) {
      throw std::system_error(errno, std::generic_category(), "pread");
    }
    return;
  }
  PUSHPOP_RANGE("read to device", size);
  const pc::Allocation allocation = pc::allocation_of(destination);
  if (size > allocation.size - allocation.offset) throw std::length_error("buffer too small");
  std::vector<char> bounce(size);
  read_anywhere(file, bounce.data(), size, offset);
  // Works on any thread, whichever context is current there.
  const pc::ContextGuard guard(pc::best_context(destination));
  call_driver("cuMemcpyHtoD_v2", pc::to_device_pointer(destination), bounce.data(), size);
}

}  // namespace

int main(int argc, char** argv) {
  const char* path = argv[argc - 1];
  const int file = open(path, O_RDONLY);
  std::vector<char> host(std::filesystem::file_size(path));
  read_anywhere(file, host.data(), host.size(), 0);
  try {
    const pc::ContextGuard guard(pc::primary_context(0));
    void* device = nullptr;
    call_driver("cuMemAlloc_v2", &device, host.size());
    read_anywhere(file, device, host.size(), 0);
  } catch (const pc::Error& error) {
    std::printf("no GPU: %s\n", error.what());
  }
}
