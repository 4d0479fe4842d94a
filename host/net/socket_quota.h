#pragma once

#include <cstdint>
#include <memory>

#include "host/base/mutex.h"
#include "host/net/wait_queue.h"

namespace davit::net {

// Raises the process's soft limit on descriptors to the hard one. Call it before any connection.
void RaiseDescriptorLimit();
std::int64_t DescriptorLimit();

// The sockets that may be in use for plugins. It leaves the other descriptors to the endpoints, the
// election, idle connections and files. Thread-safe.
class SocketBudget {
 public:
  static SocketBudget& OfProcess();
  explicit SocketBudget(std::int64_t sockets) : free_(sockets) {}

 private:
  friend class SocketQuota;

  base::Mutex mutex_;
  std::int64_t free_ GUARDED_BY(mutex_);  // May be negative.
  WaitQueue waiters_ GUARDED_BY(mutex_);
};

// One user's part of a budget. It gets another socket while it holds fewer than are free, so each
// user leaves some for the next. It always gets a first one. Thread-safe.
class SocketQuota {
  struct Release {
    void operator()(SocketQuota* quota) const;
  };

 public:
  // The right to one socket. It must not outlive its quota.
  using Permit = std::unique_ptr<SocketQuota, Release>;

  // `budget` must outlive it.
  explicit SocketQuota(SocketBudget& budget = SocketBudget::OfProcess()) : budget_(budget) {}
  SocketQuota(const SocketQuota&) = delete;
  SocketQuota& operator=(const SocketQuota&) = delete;

  base::Result<Permit> Acquire(const Call& call);
  // Null if Acquire would wait.
  Permit TryAcquire();
  // Takes a permit even if none is free, for a socket that cannot wait.
  Permit Force();

 private:
  bool Take(bool force) REQUIRES(budget_.mutex_);

  SocketBudget& budget_;
  std::int64_t held_ GUARDED_BY(budget_.mutex_) = 0;
};

}  // namespace davit::net
