// The few entry points of the CUDA driver that cuda.hpp calls, loaded at run time.
#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <type_traits>

struct CUctx_st;  // As cuda.h declares it, so that both headers name one type.

namespace pushpop::detail {

/// The names and values are cuda.h's, which is not needed to build.
struct CudaDriver {
  using Result = int;
  using Pointer = unsigned long long;

  static constexpr Result success = 0;
  static constexpr Result invalid_value = 1;
  static constexpr Result not_initialized = 3;
  static constexpr Result deinitialized = 4;
  static constexpr Result stub_library = 34;
  static constexpr Result no_device = 100;
  static constexpr Result shared_object_init_failed = 303;

  static constexpr int attribute_context = 1;
  static constexpr int attribute_memory_type = 2;
  static constexpr int attribute_device_pointer = 3;
  static constexpr int attribute_device_ordinal = 9;
  static constexpr unsigned memory_type_host = 1;

  Result (*cuInit)(unsigned);
  Result (*cuGetErrorName)(Result, const char**);
  Result (*cuGetErrorString)(Result, const char**);
  Result (*cuDeviceGet)(int*, int);
  Result (*cuDevicePrimaryCtxRetain)(CUctx_st**, int);
  Result (*cuCtxGetCurrent)(CUctx_st**);
  Result (*cuCtxPushCurrent_v2)(CUctx_st*);
  Result (*cuCtxPopCurrent_v2)(CUctx_st**);
  Result (*cuPointerGetAttribute)(void*, int, Pointer);
  Result (*cuPointerGetAttributes)(unsigned, int*, void**, Pointer);
  Result (*cuMemGetAddressRange_v2)(Pointer*, std::size_t*, Pointer);

  /// Null if there is no driver. The library is never unloaded.
  static const CudaDriver* get() noexcept {
    static CudaDriver driver;
    static const bool loaded = driver.load();
    return loaded ? &driver : nullptr;
  }

 private:
  bool load() noexcept {
    void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    const auto find = [library](auto& function, const char* name) {
      function = reinterpret_cast<std::decay_t<decltype(function)>>(dlsym(library, name));
      return function != nullptr;
    };
#define PUSHPOP_DETAIL_FIND(name) find(name, #name)
    return library != nullptr && PUSHPOP_DETAIL_FIND(cuInit) &&
           PUSHPOP_DETAIL_FIND(cuGetErrorName) && PUSHPOP_DETAIL_FIND(cuGetErrorString) &&
           PUSHPOP_DETAIL_FIND(cuDeviceGet) && PUSHPOP_DETAIL_FIND(cuDevicePrimaryCtxRetain) &&
           PUSHPOP_DETAIL_FIND(cuCtxGetCurrent) && PUSHPOP_DETAIL_FIND(cuCtxPushCurrent_v2) &&
           PUSHPOP_DETAIL_FIND(cuCtxPopCurrent_v2) && PUSHPOP_DETAIL_FIND(cuPointerGetAttribute) &&
           PUSHPOP_DETAIL_FIND(cuPointerGetAttributes) &&
           PUSHPOP_DETAIL_FIND(cuMemGetAddressRange_v2);
#undef PUSHPOP_DETAIL_FIND
  }
};

}  // namespace pushpop::detail
