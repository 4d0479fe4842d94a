#pragma once

#include <pthread.h>

#include <mutex>

namespace davit::base {

// For a lock that is held far more briefly than a sleep and a wake-up take: a waiter spins a little
// before it sleeps.
class BriefMutex : public std::mutex {
 public:
  BriefMutex() { *native_handle() = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP; }
};

}  // namespace davit::base
