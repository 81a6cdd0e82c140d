// cuda.hpp against whichever libcuda.so.1 the loader finds: the fake one, or the real one.
#include <cuda.h>
#include <gtest/gtest.h>

#include <pushpop/cuda.hpp>
#include <thread>
#include <vector>

namespace {

namespace pc = pushpop::cuda;
using Driver = pushpop::detail::CudaDriver;

static_assert(std::is_same_v<pc::Context, CUcontext>);
static_assert(std::is_same_v<pc::DevicePointer, CUdeviceptr>);
static_assert(Driver::invalid_value == CUDA_ERROR_INVALID_VALUE);
static_assert(Driver::not_initialized == CUDA_ERROR_NOT_INITIALIZED);
static_assert(Driver::deinitialized == CUDA_ERROR_DEINITIALIZED);
static_assert(Driver::stub_library == CUDA_ERROR_STUB_LIBRARY);
static_assert(Driver::no_device == CUDA_ERROR_NO_DEVICE);
static_assert(Driver::shared_object_init_failed == CUDA_ERROR_SHARED_OBJECT_INIT_FAILED);
static_assert(Driver::attribute_context == CU_POINTER_ATTRIBUTE_CONTEXT);
static_assert(Driver::attribute_memory_type == CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
static_assert(Driver::attribute_device_pointer == CU_POINTER_ATTRIBUTE_DEVICE_POINTER);
static_assert(Driver::attribute_device_ordinal == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
static_assert(Driver::memory_type_host == CU_MEMORYTYPE_HOST);

CUcontext current() {
  CUcontext context = nullptr;
  EXPECT_EQ(cuCtxGetCurrent(&context), CUDA_SUCCESS);
  return context;
}

template <class Call>
std::string error_name(Call call) {
  try {
    (void)call();
  } catch (const pc::Error& error) {
    EXPECT_NE(std::string(error.what()).find(error.name()), std::string::npos) << error.what();
    return error.name();
  }
  return "no error";
}

/// A context on device 0 that is not the primary one.
struct OtherContext {
  OtherContext() {
#if CUDA_VERSION >= 13000
    EXPECT_EQ(cuCtxCreate(&context, nullptr, 0, 0), CUDA_SUCCESS);
#else
    EXPECT_EQ(cuCtxCreate(&context, 0, 0), CUDA_SUCCESS);
#endif
    cuCtxPopCurrent(&context);
  }
  ~OtherContext() { cuCtxDestroy(context); }
  CUcontext context = nullptr;
};

enum Kind { pinned, device, managed, stream_ordered };
constexpr std::size_t size = 1 << 20;

struct Memory {
  Memory(Kind of_kind, CUcontext in) : kind(of_kind), context(in) {
    const pc::ContextGuard guard(context);
    CUdeviceptr address = 0;
    void* host = nullptr;
    EXPECT_EQ(kind == pinned    ? cuMemAllocHost(&host, size)
              : kind == device  ? cuMemAlloc(&address, size)
              : kind == managed ? cuMemAllocManaged(&address, size, CU_MEM_ATTACH_GLOBAL)
                                : cuMemAllocAsync(&address, size, nullptr),
              CUDA_SUCCESS);
    cuStreamSynchronize(nullptr);
    base = kind == pinned ? static_cast<char*>(host) : reinterpret_cast<char*>(address);
  }
  ~Memory() {
    const pc::ContextGuard guard(context);
    kind == pinned ? cuMemFreeHost(base) : cuMemFree(pc::to_device_pointer(base));
  }
  Kind kind;
  CUcontext context;
  char* base;
};

// First, while nothing has called cuInit.
TEST(Driver, AskingAboutHostMemoryDoesNotInitializeCuda) {
  int local = 0;
  EXPECT_TRUE(pc::is_host_memory(&local));
  EXPECT_EQ(pc::associated_context(&local), std::nullopt);
  EXPECT_FALSE(pc::current_context_can_access(&local));
  EXPECT_EQ(error_name([&] { return pc::device_ordinal(&local); }), "CUDA_ERROR_NOT_INITIALIZED");
}

TEST(Driver, APrimaryContextIsRetainedOnce) {
  std::vector<CUcontext> seen(8);
  {
    std::vector<std::jthread> threads;
    threads.reserve(seen.size());
    for (auto& context : seen) threads.emplace_back([&] { context = pc::primary_context(0); });
  }
  if (auto count = reinterpret_cast<int (*)(int)>(dlsym(RTLD_DEFAULT, "fake_retain_count"))) {
    EXPECT_EQ(count(0), 1);
  }
  CUcontext primary = nullptr;
  ASSERT_EQ(cuDevicePrimaryCtxRetain(&primary, 0), CUDA_SUCCESS);
  EXPECT_EQ(seen, std::vector(seen.size(), primary));
  EXPECT_EQ(current(), nullptr);
}

TEST(Driver, AMissingDeviceIsAnErrorEveryTime) {
  for (const int ordinal : {99, 99, -1}) {
    EXPECT_EQ(error_name([&] { return pc::primary_context(ordinal); }),
              "CUDA_ERROR_INVALID_DEVICE");
  }
}

TEST(Driver, GuardsNestAndPopOnAnException) {
  const pc::ContextGuard outer(pc::primary_context(0));
  const OtherContext other;
  try {
    const pc::ContextGuard inner(other.context);
    EXPECT_EQ(current(), other.context);
    throw std::runtime_error("leave");
  } catch (const std::runtime_error&) {
    EXPECT_EQ(current(), pc::primary_context(0));
  }
  EXPECT_EQ(error_name([] { const pc::ContextGuard none(nullptr); }), "CUDA_ERROR_INVALID_VALUE");
  EXPECT_EQ(current(), pc::primary_context(0));
}

TEST(Driver, PageableMemoryBelongsToNoDevice) {
  const pc::ContextGuard guard(pc::primary_context(0));
  const std::vector<char> memory(size);
  for (const void* pointer : {static_cast<const char*>(nullptr), memory.data()}) {
    EXPECT_TRUE(pc::is_host_memory(pointer));
    EXPECT_EQ(pc::associated_context(pointer), std::nullopt);
    EXPECT_FALSE(pc::current_context_can_access(pointer));
    EXPECT_EQ(error_name([&] { return pc::device_ordinal(pointer); }), "CUDA_ERROR_INVALID_VALUE");
    EXPECT_EQ(error_name([&] { return pc::best_context(pointer); }), "CUDA_ERROR_INVALID_VALUE");
    EXPECT_EQ(error_name([&] { return pc::allocation_of(pointer); }), "CUDA_ERROR_INVALID_VALUE");
  }
}

class EachKind : public testing::TestWithParam<Kind> {};
INSTANTIATE_TEST_SUITE_P(Driver, EachKind,
                         testing::Values(pinned, device, managed, stream_ordered));

TEST_P(EachKind, IsDescribedWithNoCurrentContext) {
  const Memory memory(GetParam(), pc::primary_context(0));
  for (const std::size_t offset : {std::size_t{0}, std::size_t{1000}, size - 1}) {
    const char* pointer = memory.base + offset;
    EXPECT_EQ(pc::is_host_memory(pointer), GetParam() == pinned);
    EXPECT_EQ(pc::device_ordinal(pointer), 0);
    EXPECT_EQ(pc::associated_context(pointer),
              GetParam() == stream_ordered ? std::nullopt : std::optional(memory.context));
    EXPECT_FALSE(pc::current_context_can_access(pointer));
    EXPECT_EQ(pc::best_context(pointer), memory.context);
    for (CUcontext in : {CUcontext{}, memory.context}) {
      const pc::Allocation found = pc::allocation_of(pointer, in);
      EXPECT_EQ(found.base, memory.base);
      EXPECT_EQ(found.size, size);
      EXPECT_EQ(found.offset, offset);
    }
    EXPECT_EQ(current(), nullptr);
  }
}

TEST_P(EachKind, PrefersItsOwnContextToTheCurrentOne) {
  const Memory memory(GetParam(), pc::primary_context(0));
  const OtherContext other;
  {
    const pc::ContextGuard guard(memory.context);
    EXPECT_TRUE(pc::current_context_can_access(memory.base));
  }
  const pc::ContextGuard guard(other.context);
  EXPECT_EQ(pc::best_context(memory.base),
            GetParam() == stream_ordered ? other.context : memory.context);
}

TEST(Driver, MemoryOfAnotherDeviceIsOutOfReach) {
  const pc::ContextGuard guard(pc::primary_context(0));
  int count = 0;
  cuDeviceGetCount(&count);
  if (count < 2) GTEST_SKIP() << "needs two devices";
  for (const Kind kind : {device, stream_ordered}) {
    const Memory memory(kind, pc::primary_context(1));
    EXPECT_EQ(pc::device_ordinal(memory.base), 1);
    EXPECT_FALSE(pc::current_context_can_access(memory.base));
    EXPECT_EQ(pc::best_context(memory.base), pc::primary_context(1));
  }
}

}  // namespace
