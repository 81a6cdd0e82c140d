// Finding the calling thread's state.
//
// Initial-exec TLS is one load, but a library that is loaded late can be refused it, and NVTX then
// fails silently. A TLS descriptor gets the same static space if there is any and falls back if
// not, but costs a call. So this asks the descriptor once, and skips the call if it can.
#pragma once

#include <cstdint>

namespace pushpop::recorder {

struct Thread;

/// Null until the thread's first call.
inline constinit thread_local Thread* this_thread asm("pushpop_this_thread") = nullptr;

#if defined(__x86_64__)

/// From the thread pointer to this_thread, if that is the same in all threads; else 0.
inline std::intptr_t this_thread_offset = 0;

inline void find_this_thread_offset() {
  struct Descriptor {
    void* resolver;
    std::intptr_t
        argument;  // The offset if it is static, else a pointer. Only offsets are negative.
  };
  const Descriptor* descriptor = nullptr;
  asm("leaq pushpop_this_thread@TLSDESC(%%rip), %0" : "=a"(descriptor));
  const char* thread_pointer = nullptr;
  asm("movq %%fs:0, %0" : "=r"(thread_pointer));
  const std::intptr_t offset = reinterpret_cast<const char*>(&this_thread) - thread_pointer;
  if (offset < 0 && descriptor->argument == offset) this_thread_offset = offset;
}

/// The same as this_thread.
[[gnu::always_inline]] inline Thread* current_thread() {
  const std::intptr_t offset = this_thread_offset;
  if (offset == 0) [[unlikely]] {
    return this_thread;
  }
  Thread* thread = nullptr;
  asm volatile("movq %%fs:(%1), %0" : "=r"(thread) : "r"(offset));
  return thread;
}

#else

inline void find_this_thread_offset() {}
inline Thread* current_thread() { return this_thread; }

#endif

}  // namespace pushpop::recorder
