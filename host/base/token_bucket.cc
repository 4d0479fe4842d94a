#include "host/base/token_bucket.h"

#include <algorithm>

namespace davit::base {

TokenBucket::TokenBucket(const Clock& clock, double rate, double burst)
    : clock_(clock), rate_(rate), burst_(burst), tokens_(burst), refilled_(clock.Now()) {}

bool TokenBucket::TryTake() {
  const MutexLock lock(mutex_);
  Refill();
  if (tokens_ < 1) return false;
  tokens_ -= 1;
  return true;
}

Duration TokenBucket::Reserve() {
  const MutexLock lock(mutex_);
  Refill();
  tokens_ -= 1;
  return std::chrono::duration_cast<Duration>(
      std::chrono::duration<double>(std::max(0.0, -tokens_ / rate_)));
}

void TokenBucket::Refill() {
  const TimePoint now = clock_.Now();
  tokens_ = std::min(burst_, tokens_ + (Seconds(now - refilled_) * rate_));
  refilled_ = now;
}

}  // namespace davit::base
