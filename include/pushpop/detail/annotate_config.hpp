// Decides whether annotations are compiled in, and which parts of NVTX they can use.
#pragma once

#if defined(PUSHPOP_DISABLE) || defined(NVTX_DISABLE)
#define PUSHPOP_DETAIL_ENABLED 0
#define PUSHPOP_DETAIL_MODE annotations_off
#define PUSHPOP_DETAIL_SHARED shared_off
#else
#define PUSHPOP_DETAIL_ENABLED 1
#define PUSHPOP_DETAIL_SHARED shared_on
#include <nvtx3/nvToolsExt.h>
// An old NVTX early on the include path may hide only the core of a newer one, whose extension
// headers then fail to compile. NVTX_STATIC_CAST is a macro of the core that they need.
#if __has_include(<nvtx3/nvToolsExtCounters.h>) && defined(NVTX_STATIC_CAST)
#define PUSHPOP_DETAIL_EXTENSIONS
#define PUSHPOP_DETAIL_MODE annotations_extended
#include <nvtx3/nvToolsExtCounters.h>
#include <nvtx3/nvToolsExtSemanticsCounters.h>
#else
#define PUSHPOP_DETAIL_MODE annotations_core
#endif
#endif
// Whatever differs between the modes lives in the inline namespace PUSHPOP_DETAIL_MODE, so that
// files built in different modes can be linked together. State that all enabled files share,
// whichever NVTX they were built with, lives in PUSHPOP_DETAIL_SHARED.

// Each executable and shared object has its own copy of NVTX. Code that calls NVTX is hidden like
// NVTX itself, so that the dynamic linker never sends it to the copy of another object.
#define PUSHPOP_DETAIL_HIDDEN __attribute__((visibility("hidden")))
// The same for templates. nvcc would warn at each one used with a type in an unnamed namespace.
#ifdef __NVCC__
#define PUSHPOP_DETAIL_LOCAL
#else
#define PUSHPOP_DETAIL_LOCAL PUSHPOP_DETAIL_HIDDEN
#endif
#define PUSHPOP_DETAIL_INLINE PUSHPOP_DETAIL_LOCAL __attribute__((always_inline)) inline
#define PUSHPOP_DETAIL_OUTLINE PUSHPOP_DETAIL_HIDDEN __attribute__((noinline))

#ifdef __CUDACC__
#define PUSHPOP_DETAIL_HOST_DEVICE __host__ __device__
#else
#define PUSHPOP_DETAIL_HOST_DEVICE
#endif
