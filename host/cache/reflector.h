#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "host/base/clock.h"
#include "host/cache/informer.h"
#include "host/kube/api.h"
#include "host/kube/api_failure.h"

namespace davit::cache {

struct WatchTiming {
  // A watch asks to be ended after 1 to 1.5 times this, and is taken for dead 5 s later.
  std::chrono::seconds timeout{20};
};

// Keeps an informer equal to the server: it lists, watches, and decides what follows each failure.
//
// Ownership: borrows all that it is given.
// Threading: not synchronized; it is the informer's feeder.
class Reflector {
 public:
  Reflector(Informer& informer, kube::Api& api, const base::Clock& clock, WatchTiming timing);

  // Makes the next request or list, and returns how long to wait before the one after.
  base::Duration Step(const std::stop_token& cancel);

 private:
  enum class Next { kDiscover, kList, kCheckVersion, kWatch };

  base::Duration Discover(const std::stop_token& cancel);
  base::Duration List(const std::stop_token& cancel);
  base::Duration CheckVersion(const std::stop_token& cancel);
  base::Duration Watch(const std::stop_token& cancel);
  base::Duration AfterWatchFailure(const kube::ApiFailure& failure, bool in_stream);

  kube::Target Collection() const;
  bool ListedLately() const;
  void NoteAnswer();
  void NoteRecovery();
  base::Duration Fail(std::string_view verb, const kube::ApiFailure& failure);
  base::Duration Backoff();

  Informer& informer_;
  kube::Api& api_;
  const base::Clock& clock_;
  const WatchTiming timing_;

  Next next_ = Next::kDiscover;
  std::string kind_;
  bool metadata_only_ = false;
  bool may_list_stale_ = true;
  bool unpaged_ = false;
  bool rewound_ = false;
  bool blocked_ = false;
  int failures_ = 0;    // Since the last watch of a healthy length.
  int unanswered_ = 0;  // Tries in a row that got no HTTP answer.
  int quiet_watches_ = 0;
  std::optional<base::TimePoint> listed_at_;
  std::optional<int> logged_code_;  // Of the failure last logged, until the recovery is.
  base::TimePoint logged_at_;
};

}  // namespace davit::cache
