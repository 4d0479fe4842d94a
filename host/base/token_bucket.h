#pragma once

#include "host/base/clock.h"
#include "host/base/mutex.h"

namespace davit::base {

// Allows `burst` at once and `rate` a second after that. Thread-safe.
class TokenBucket {
 public:
  // `clock` must outlive the bucket.
  TokenBucket(const base::Clock& clock, double rate, double burst);

  bool TryTake();
  // Always takes a token, and says how long to wait before using it.
  base::Duration Reserve();

 private:
  void Refill() REQUIRES(mutex_);

  const base::Clock& clock_;
  const double rate_;
  const double burst_;
  Mutex mutex_;
  double tokens_ GUARDED_BY(mutex_);
  base::TimePoint refilled_ GUARDED_BY(mutex_);
};

}  // namespace davit::base
