#pragma once

#include <pthread.h>

namespace pushpop::recorder::cupti {

/// Holds a mutex for a scope. All of GPU capture's mutexes are taken before the recorder's Lock,
/// and none in a forked child, where CUDA does not work.
class Holding {
 public:
  explicit Holding(pthread_mutex_t& mutex) : mutex_(mutex) { pthread_mutex_lock(&mutex_); }
  ~Holding() { pthread_mutex_unlock(&mutex_); }
  Holding(const Holding&) = delete;
  Holding& operator=(const Holding&) = delete;

 private:
  pthread_mutex_t& mutex_;
};

}  // namespace pushpop::recorder::cupti
