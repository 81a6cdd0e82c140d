// A libcuda.so.1 with two devices and no GPU, built from the real cuda.h. driver_cases.cpp runs
// against it and against the real driver, which keeps it true.
#include <cuda.h>

#include <atomic>
#include <cstdint>
#include <map>
#include <vector>

struct CUctx_st {
  int device;
};

namespace {

enum class Kind { device, managed, pinned, stream_ordered };

struct Allocation {
  Kind kind;
  std::size_t size;
  CUcontext context;
};

constexpr int device_count = 2;
bool initialized = false;
CUctx_st primaries[device_count] = {{0}, {1}};
std::atomic<int> retains[device_count];
thread_local std::vector<CUcontext> stack;
std::map<CUdeviceptr, Allocation> allocations;

CUresult allocate(CUdeviceptr* pointer, std::size_t size, Kind kind) {
  if (stack.empty()) return CUDA_ERROR_INVALID_CONTEXT;
  *pointer = reinterpret_cast<CUdeviceptr>(new char[size]);
  allocations[*pointer] = {kind, size, stack.back()};
  return CUDA_SUCCESS;
}

CUresult release(CUdeviceptr pointer) {
  if (allocations.erase(pointer) == 0) return CUDA_ERROR_INVALID_VALUE;
  delete[] reinterpret_cast<char*>(pointer);
  return CUDA_SUCCESS;
}

const std::pair<const CUdeviceptr, Allocation>* find(CUdeviceptr pointer) {
  auto after = allocations.upper_bound(pointer);
  if (after == allocations.begin()) return nullptr;
  --after;
  return pointer < after->first + after->second.size ? &*after : nullptr;
}

template <class Value>
CUresult give(void* output, Value value) {
  *static_cast<Value*>(output) = value;
  return CUDA_SUCCESS;
}

}  // namespace

extern "C" int fake_retain_count(int device) { return retains[device]; }

CUresult cuInit(unsigned /*Flags*/) { return give(&initialized, true); }

CUresult cuGetErrorName(CUresult error, const char** pStr) {
  static const std::map<CUresult, const char*> names = {
      {CUDA_ERROR_INVALID_VALUE, "CUDA_ERROR_INVALID_VALUE"},
      {CUDA_ERROR_NOT_INITIALIZED, "CUDA_ERROR_NOT_INITIALIZED"},
      {CUDA_ERROR_INVALID_DEVICE, "CUDA_ERROR_INVALID_DEVICE"},
      {CUDA_ERROR_INVALID_CONTEXT, "CUDA_ERROR_INVALID_CONTEXT"},
      {CUDA_ERROR_NOT_FOUND, "CUDA_ERROR_NOT_FOUND"}};
  *pStr = names.contains(error) ? names.at(error) : nullptr;
  return *pStr != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char** pStr) { return cuGetErrorName(error, pStr); }
CUresult cuDeviceGetCount(int* count) { return give(count, device_count); }

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  if (!initialized) return CUDA_ERROR_NOT_INITIALIZED;
  return ordinal >= 0 && ordinal < device_count ? give(device, ordinal) : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* pctx, CUdevice dev) {
  ++retains[dev];
  return give(pctx, &primaries[dev]);
}

#if CUDA_VERSION >= 13000
CUresult cuCtxCreate(CUcontext* pctx, CUctxCreateParams*, unsigned, CUdevice dev) {
#else
CUresult cuCtxCreate(CUcontext* pctx, unsigned, CUdevice dev) {
#endif
  return give(pctx, stack.emplace_back(new CUctx_st{dev}));
}

CUresult cuCtxDestroy(CUcontext ctx) {
  delete ctx;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* pctx) {
  if (!initialized) return CUDA_ERROR_NOT_INITIALIZED;
  return give(pctx, stack.empty() ? nullptr : stack.back());
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
  if (ctx == nullptr) return CUDA_ERROR_INVALID_VALUE;
  stack.push_back(ctx);
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* pctx) {
  if (stack.empty()) return CUDA_ERROR_INVALID_CONTEXT;
  *pctx = stack.back();
  stack.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* dptr, size_t bytesize) {
  return allocate(dptr, bytesize, Kind::device);
}
CUresult cuMemAllocManaged(CUdeviceptr* dptr, size_t bytesize, unsigned /*flags*/) {
  return allocate(dptr, bytesize, Kind::managed);
}
CUresult cuMemAllocAsync(CUdeviceptr* dptr, size_t bytesize, CUstream /*hStream*/) {
  return allocate(dptr, bytesize, Kind::stream_ordered);
}
CUresult cuMemAllocHost(void** pp, size_t bytesize) {
  CUdeviceptr pointer = 0;
  const CUresult result = allocate(&pointer, bytesize, Kind::pinned);
  *pp = reinterpret_cast<void*>(pointer);
  return result;
}
CUresult cuMemFree(CUdeviceptr dptr) { return release(dptr); }
CUresult cuMemFreeHost(void* p) { return release(reinterpret_cast<CUdeviceptr>(p)); }
CUresult cuStreamSynchronize(CUstream /*hStream*/) { return CUDA_SUCCESS; }

CUresult cuPointerGetAttribute(void* data, CUpointer_attribute attribute, CUdeviceptr ptr) {
  if (!initialized) return CUDA_ERROR_NOT_INITIALIZED;
  const auto* found = find(ptr);
  if (found == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const auto [kind, size, context] = found->second;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return give(data, kind == Kind::stream_ordered ? nullptr : context);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return give(data, kind == Kind::pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return give(data, context->device);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      if (stack.empty()) return CUDA_ERROR_INVALID_CONTEXT;
      if (kind == Kind::pinned || kind == Kind::managed) return give(data, ptr);
      return stack.back()->device == context->device ? give(data, ptr) : CUDA_ERROR_INVALID_VALUE;
    default:
      return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute* attributes,
                                void** data, CUdeviceptr ptr) {
  if (!initialized) return CUDA_ERROR_NOT_INITIALIZED;
  for (unsigned i = 0; i < numAttributes; ++i) cuPointerGetAttribute(data[i], attributes[i], ptr);
  return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr* pbase, size_t* psize, CUdeviceptr dptr) {
  if (stack.empty()) return CUDA_ERROR_INVALID_CONTEXT;
  const auto* found = find(dptr);
  if (found == nullptr) return CUDA_ERROR_NOT_FOUND;
  *pbase = found->first;
  return give(psize, found->second.size);
}
