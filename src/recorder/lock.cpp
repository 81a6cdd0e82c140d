#include "recorder/lock.hpp"

#include <pthread.h>

#include <cerrno>
#include <initializer_list>

#include "recorder/memory.hpp"
#include "recorder/process.hpp"

namespace pushpop::recorder {
namespace {

struct WipedOnFork {
  pthread_mutex_t mutex;
  pid_t started_pid;
};

WipedOnFork* wiped_on_fork;

}  // namespace

bool prepare_lock() {
  wiped_on_fork = static_cast<WipedOnFork*>(map_memory(page_size()));
  if (wiped_on_fork != nullptr) wipe_on_fork(wiped_on_fork);
  return wiped_on_fork != nullptr;
}

bool process_started() { return load_acquire(wiped_on_fork->started_pid) != 0; }

bool forget_parent() {
  if (wiped_on_fork->started_pid == getpid()) return false;
  *wiped_on_fork = {};
  return true;
}

Lock::Lock() : errno_(errno) {
  sigset_t all;
  sigfillset(&all);
  // A blocked fault would kill the process past the program's own crash handler.
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS, SIGTRAP}) sigdelset(&all, fault);
  pthread_sigmask(SIG_BLOCK, &all, &signal_mask_);
  pthread_mutex_lock(&wiped_on_fork->mutex);
  if (!process_started()) {
    start_process(*this);
    store_release(wiped_on_fork->started_pid, getpid());
  }
}

Lock::~Lock() {
  pthread_mutex_unlock(&wiped_on_fork->mutex);
  pthread_sigmask(SIG_SETMASK, &signal_mask_, nullptr);
  errno = errno_;
}

}  // namespace pushpop::recorder
