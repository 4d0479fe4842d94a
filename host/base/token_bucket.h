#pragma once

#include "host/base/clock.h"
#include "host/base/mutex.h"

namespace davit::base {

// Allows `burst` calls at once, and `rate` per second after that. Thread-safe.
class TokenBucket {
 public:
  // `clock` must outlive the bucket.
  TokenBucket(const Clock& clock, double rate, double burst);

  bool TryTake();
  // Always takes a token, and says how long to wait before using it.
  Duration Reserve();

 private:
  void Refill() REQUIRES(mutex_);

  const Clock& clock_;
  const double rate_;
  const double burst_;
  Mutex mutex_;
  double tokens_ GUARDED_BY(mutex_);
  TimePoint refilled_ GUARDED_BY(mutex_);
};

}  // namespace davit::base
