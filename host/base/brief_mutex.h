#pragma once

#include <pthread.h>

#include <mutex>

namespace davit::base {

// Memory passes between cores in pieces of this size, so what they all write should not share one
// with what they only read.
inline constexpr size_t kCacheLineBytes = 64;

// For a lock that is held far more briefly than a sleep and a wake-up take: a waiter spins a little
// before it sleeps.
class BriefMutex : public std::mutex {
 public:
  BriefMutex() { *native_handle() = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP; }
};

}  // namespace davit::base
