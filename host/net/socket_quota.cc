#include "host/net/socket_quota.h"

#include <sys/resource.h>

#include <algorithm>

#include "host/net/connection_limit.h"

namespace davit::net {

void RaiseDescriptorLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);  // If it fails, the budget follows the limit as it is.
}

std::int64_t DescriptorLimit() {
  rlimit limit{.rlim_cur = 1024};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<std::int64_t>(std::min<rlim_t>(limit.rlim_cur, INT32_MAX));
}

SocketBudget& SocketBudget::OfProcess() {
  static auto* const budget = [] {  // Detached threads may outlive statics.
    // An eighth is for idle connections, and another for files and the election.
    const std::int64_t eighth = DescriptorLimit() / 8;
    const auto endpoints = static_cast<std::int64_t>(kServerConnections);
    return new SocketBudget(std::max(6 * eighth - endpoints, eighth));
  }();
  return *budget;
}

base::Result<SocketQuota::Permit> SocketQuota::Acquire(const Call& call) {
  base::MutexLock lock(budget_.mutex_);
  const auto taken =
      budget_.waiters_.Wait(call, lock, [this]() REQUIRES(budget_.mutex_) { return Take(false); });
  if (!taken) {
    return During("waiting for a socket, as the limit on open files is low", taken.error());
  }
  return Permit(this);
}

SocketQuota::Permit SocketQuota::TryAcquire() {
  const base::MutexLock lock(budget_.mutex_);
  return Permit(Take(false) ? this : nullptr);
}

SocketQuota::Permit SocketQuota::Force() {
  const base::MutexLock lock(budget_.mutex_);
  Take(true);
  return Permit(this);
}

bool SocketQuota::Take(bool force) {
  if (!force && held_ > 0 && held_ >= budget_.free_) return false;
  ++held_;
  --budget_.free_;
  return true;
}

void SocketQuota::Release::operator()(SocketQuota* quota) const {
  const base::MutexLock lock(quota->budget_.mutex_);
  --quota->held_;
  ++quota->budget_.free_;
  quota->budget_.waiters_.Serve();
}

}  // namespace davit::net
