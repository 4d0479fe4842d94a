#pragma once

#include <mutex>
#include <set>
#include <string>
#include <utility>

namespace vip_release {

// Lets one reconcile at a time decide about an address. Two claims that were checked concurrently
// would each see the other, and both be deleted without releasing the address.
class AddressLocks {
 public:
  // A try-lock, so that a stuck cloud call does not block a second worker.
  class Attempt {
   public:
    Attempt(AddressLocks& locks, std::string ip) : locks_(locks), ip_(std::move(ip)) {
      const std::lock_guard lock(locks_.mutex_);
      held_ = locks_.taken_.insert(ip_).second;
    }
    Attempt(const Attempt&) = delete;
    Attempt& operator=(const Attempt&) = delete;
    ~Attempt() {
      const std::lock_guard lock(locks_.mutex_);
      if (held_) locks_.taken_.erase(ip_);
    }

    bool held() const { return held_; }

   private:
    AddressLocks& locks_;
    const std::string ip_;
    bool held_ = false;
  };

 private:
  std::mutex mutex_;
  std::set<std::string> taken_;
};

}  // namespace vip_release
