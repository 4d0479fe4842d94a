#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>

#include "host/base/clock.h"
#include "host/base/mutex.h"
#include "host/cache/informer.h"
#include "host/cache/reflector/list_watch.h"
#include "host/kube/api.h"
#include "host/kube/api_error.h"
#include "host/kube/discovery.h"

namespace davit::cache {

struct WatchTiming {
  // A watch's timeoutSeconds is 1 to 1.5 times this. The client gives up 5 s after that.
  std::chrono::seconds timeout{20};
};

// Keeps an informer in sync with the server: it lists, watches, and recovers from failures. A
// resource that cannot be watched is listed periodically.
//
// Ownership: borrows all that it is given.
// Threading: Step is for one thread, and ListWider for one other.
class Reflector {
 public:
  // With no table, it reads only JSON.
  Reflector(Informer& informer, kube::Api& api, const base::Clock& clock, WatchTiming timing,
            const protobuf::Table* table = nullptr);

  // Lets the first list come from the server's own cache, which answers far sooner but may lag.
  // Call before the first Step, and only if the host can have seen nothing of the resource.
  void AllowStaleList() { may_list_stale_ = true; }

  // Makes the next request or list, and returns how long to wait before the one after.
  base::Duration Step(const std::stop_token& cancel);

  // Lists with the fields that new subscribers need, while the watch goes on. Returns how long to
  // wait before trying again. If has_wider_list() then, cancel the Step that runs: the next one
  // stores the list.
  base::Duration ListWider(const std::stop_token& cancel);
  bool has_wider_list() const;

 private:
  enum class Next { kDiscover, kList, kCheckVersion, kWatch };

  base::Duration Discover(const std::stop_token& cancel);
  base::Duration List(const std::stop_token& cancel);
  base::Duration CheckVersion(const std::stop_token& cancel);
  base::Duration Watch(const std::stop_token& cancel);
  base::Duration AfterWatchFailure(const base::Error& failure, bool in_stream);
  base::Duration PollLater();
  void AdoptWiderList(const std::stop_token& cancel);
  bool StoreList(Listing listing);
  // False if the cache must be listed again first.
  bool ResumeSubscribers();

  bool ListedLately() const;
  void NoteAnswer();
  void NoteRecovery();
  base::Duration Fail(std::string_view verb, const base::Error& failure);

  Informer& informer_;
  kube::Api& api_;
  const base::Clock& clock_;
  const WatchTiming timing_;

  // For Step.
  ListWatch requests_;
  Next next_ = Next::kDiscover;
  kube::ResourceInfo resource_;
  bool may_list_stale_ = false;
  bool rewound_ = false;
  bool blocked_ = false;
  bool watch_refused_ = false;
  bool polling_ = false;
  int failures_ = 0;    // Since the last watch of a healthy length.
  int unanswered_ = 0;  // Tries in a row that got no HTTP answer.
  int quiet_watches_ = 0;
  std::uint64_t stored_list_ = 0;  // Listing::number of the last stored list.
  std::optional<base::TimePoint> listed_at_;
  std::optional<int> logged_code_;  // Of the last logged failure; reset on recovery.
  base::TimePoint logged_at_;

  // For ListWider.
  ListWatch wider_requests_;
  int wider_tries_ = 0;

  mutable base::Mutex mutex_;
  std::optional<Listing> wider_list_ GUARDED_BY(mutex_);
};

}  // namespace davit::cache
