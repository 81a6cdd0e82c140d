// The recorder's one lock, held for every change to its files.
#pragma once

#include <csignal>

namespace pushpop::recorder {

/// While it lives, signals are blocked, so no handler can ask for it again; afterwards errno is
/// what it was. Its holder takes no other lock, the allocator's and the loader's included, and
/// calls no cancellation point. It is not held across fork: a child gets a free one, and taking it
/// starts the child's own recording. Not recursive: a function that needs it takes it as a
/// parameter.
class Lock {
 public:
  Lock();
  ~Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

 private:
  sigset_t signal_mask_;
  int errno_;
};

/// Call once, as the library loads. False if there is no memory.
bool prepare_lock();

/// False before the first Lock in this process.
bool process_started();

/// For the fork handler. True if the child has not used the recorder yet.
bool forget_parent();

}  // namespace pushpop::recorder
