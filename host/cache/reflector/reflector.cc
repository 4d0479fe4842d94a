#include "host/cache/reflector/reflector.h"

#include <fmt/format.h>

#include <algorithm>

#include "host/cache/reflector/sinks.h"
#include "host/kube/resource_version.h"
#include "host/os/memory.h"

namespace davit::cache {
namespace {

using namespace std::chrono_literals;

constexpr base::Duration kAtOnce{};
constexpr base::Duration kWatchMargin = 5s;
// API Priority and Fairness queues a request for at most 15 s by default.
constexpr base::Duration kLongestQueueWait = 15s;
// An error status arrives at once, but a proxy may delay a 200 until the first event.
constexpr base::Duration kWaitForRefusal = 1s;
constexpr base::Duration kHealthyWatch = 10s;
constexpr base::Duration kLogRepeat = 1min;
// After an etcd restore our resourceVersion may be ahead of the server's. The watch then gets no
// event and no error.
constexpr int kQuietWatchesPerCheck = 10;
constexpr int kOutageThreshold = 3;

// 0.25 s, doubling to 4 s, and up to three quarters more.
base::Duration Backoff(int& failures) {
  const base::Duration least = base::Duration(250ms) * (1U << failures);
  failures = std::min(failures + 1, 4);
  return base::RandomBetween(least, least * 7 / 4);
}

bool IsRefusal(int code) { return code == 400 || code == 403 || code == 404; }

}  // namespace

Reflector::Reflector(Informer& informer, kube::Api& api, const base::Clock& clock,
                     WatchTiming timing, const protobuf::Table* table)
    : informer_(informer),
      api_(api),
      clock_(clock),
      timing_(timing),
      requests_(informer, api, table),
      wider_requests_(requests_) {}

base::Duration Reflector::Step(const std::stop_token& cancel) {
  AdoptWiderList(cancel);
  switch (next_) {
    case Next::kDiscover:
      return Discover(cancel);
    case Next::kList:
      return List(cancel);
    case Next::kCheckVersion:
      return CheckVersion(cancel);
    case Next::kWatch:
      break;
  }
  return Watch(cancel);
}

base::Duration Reflector::ListWider(const std::stop_token& cancel) {
  if (has_wider_list()) return 1s;
  if (!informer_.NeedsWiderList()) {
    wider_tries_ = 0;
    return 1s;
  }
  auto listing = wider_requests_.List(/*consistent=*/true, /*rewound=*/false, cancel);
  if (listing) {
    const base::MutexLock lock(mutex_);
    wider_list_ = std::move(*listing);
    return 1s + Backoff(wider_tries_);
  }
  if (cancel.stop_requested()) return kAtOnce;
  const std::string message =
      fmt::format("cannot list {} with more fields: {}", informer_.key().resource.FullName(),
                  listing.error().message);
  informer_.Count(&InformerCounters::errors);
  informer_.SetWiderListProblem(message);
  return std::max(Backoff(wider_tries_), listing.error().retry_after);
}

bool Reflector::has_wider_list() const {
  const base::MutexLock lock(mutex_);
  return wider_list_.has_value();
}

void Reflector::AdoptWiderList(const std::stop_token& cancel) {
  base::MutexLock lock(mutex_);
  std::optional<Listing> listing = std::exchange(wider_list_, std::nullopt);
  lock.unlock();
  // After a 404 or a rewind, the next ordinary list has the new fields.
  if (!listing || listing->number < stored_list_ || next_ == Next::kDiscover || rewound_) return;

  // The watch continued during the list, and subscribers must not see older versions again.
  if (const std::string seen = informer_.last_change_version();
      !polling_ && kube::VersionBefore(listing->version, seen)) {
    constexpr std::chrono::seconds kLongestCatchUp = 10s;
    CatchUpSink sink(*listing, seen);
    informer_.Count(&InformerCounters::watch_starts);
    static_cast<void>(requests_.Watch(*listing->projection, listing->version, kLongestCatchUp,
                                      {.timeout = kLongestCatchUp + kWatchMargin, .cancel = cancel},
                                      sink));
    if (!sink.Finish()) {
      informer_.SetWiderListProblem(fmt::format("cannot watch {} from its list with more fields",
                                                informer_.key().resource.FullName()));
      if (next_ == Next::kWatch) next_ = Next::kCheckVersion;
      return;
    }
  }
  // Nothing changed between the last event and a later bookmark.
  if (kube::VersionBefore(listing->version, informer_.version())) {
    listing->version = informer_.version();
  }
  StoreList(std::move(*listing));
}

base::Duration Reflector::Discover(const std::stop_token& cancel) {
  const auto found = kube::Discover(api_, informer_.key().resource, cancel);
  if (!found) return Fail("discover", found.error());
  NoteAnswer();
  if (!found->namespaced && !informer_.key().name_space.empty()) {
    return Fail("list", {.message = "it is cluster-scoped, but has a namespace here", .code = 400});
  }
  resource_ = *found;
  next_ = Next::kList;
  return kAtOnce;
}

base::Duration Reflector::List(const std::stop_token& cancel) {
  auto listing = requests_.List(!may_list_stale_, rewound_, cancel);
  if (!listing) return Fail("list", listing.error());
  NoteAnswer();
  const bool watchable = resource_.watchable && !listing->version.empty();
  if (!StoreList(std::move(*listing))) return kAtOnce;
  if (!watchable) return PollLater();
  next_ = Next::kWatch;
  return kAtOnce;
}

bool Reflector::StoreList(Listing listing) {
  listing.kind = resource_.kind;
  listing.polled = polling_;
  const std::uint64_t number = listing.number;
  if (!informer_.FinishList(std::move(listing))) return false;
  informer_.SetWiderListProblem("");
  os::ReturnFreeMemory();
  stored_list_ = number;
  may_list_stale_ = rewound_ = false;
  listed_at_ = clock_.Now();
  return true;
}

base::Duration Reflector::CheckVersion(const std::stop_token& cancel) {
  const auto version = requests_.CurrentVersion(cancel);
  if (!version) return Fail("list", version.error());
  NoteAnswer();
  rewound_ = kube::VersionBefore(*version, informer_.version());
  quiet_watches_ = 0;
  next_ = rewound_ ? Next::kList : Next::kWatch;
  return kAtOnce;
}

base::Duration Reflector::Watch(const std::stop_token& cancel) {
  const auto timeout = std::chrono::round<std::chrono::seconds>(
      base::RandomBetween(timing_.timeout, timing_.timeout * 3 / 2));
  const std::string from = informer_.version();
  const base::TimePoint began = clock_.Now();
  std::stop_source end;
  const std::stop_callback on_cancel(cancel, [&end] { end.request_stop(); });

  std::optional<base::TimePoint> opened;
  WatchSink sink(informer_, [&] {
    opened = clock_.Now();
    NoteAnswer();
    watch_refused_ = polling_ = false;
    if (!ResumeSubscribers()) end.request_stop();
  });
  bool assume_open = !watch_refused_ && !polling_ && !informer_.status().synced;
  // The server's timeoutSeconds begin when the request leaves its queue.
  const auto time_left = [&]() -> base::Duration {
    const base::TimePoint now = clock_.Now();
    if (opened) return *opened + timeout + kWatchMargin - now;
    if (assume_open && now < began + kWaitForRefusal) return began + kWaitForRefusal - now;
    if (std::exchange(assume_open, false) && !ResumeSubscribers()) end.request_stop();
    return began + kLongestQueueWait + timeout + kWatchMargin - now;
  };
  informer_.Count(&InformerCounters::watch_starts);
  const auto response =
      requests_.Watch(informer_.projection(), from, timeout,
                      {.timeout = 2 * (timeout + kWatchMargin) + kLongestQueueWait,
                       .time_left = time_left,
                       .cancel = end.get_token()},
                      sink);
  if (next_ == Next::kList) return kAtOnce;

  const bool healthy =
      opened && clock_.Now() - began >= std::min<base::Duration>(kHealthyWatch, timeout * 9 / 10);
  if (healthy) NoteRecovery();
  if (sink.failure()) return AfterWatchFailure(*sink.failure(), true);
  if (!response || !response->ok()) return AfterWatchFailure(kube::ErrorOf(response), false);
  if (sink.broken()) {
    return AfterWatchFailure({.message = "the stream holds something that is no event"}, true);
  }
  if (!healthy) return Backoff(failures_);
  informer_.NoteContact();
  informer_.ExpireWrites();
  quiet_watches_ = informer_.version() == from ? quiet_watches_ + 1 : 0;
  if (quiet_watches_ >= kQuietWatchesPerCheck) next_ = Next::kCheckVersion;
  return kAtOnce;
}

bool Reflector::ResumeSubscribers() {
  // A blocked cache has missed events, so it must be listed again before plugins act on it.
  if (blocked_ && !ListedLately()) {
    next_ = Next::kList;
    return false;
  }
  blocked_ = false;
  informer_.SetProblem({});
  return true;
}

base::Duration Reflector::AfterWatchFailure(const base::Error& failure, bool in_stream) {
  if (failure.kind == base::ErrorKind::kCancelled) return kAtOnce;
  if (failure.code == 405 || failure.code == 501) return PollLater();
  if (IsExpired(failure) || IsTooNew(failure)) {
    informer_.log().Info("the watch cannot resume; listing again", {{"cause", failure.message}});
    NoteAnswer();
    next_ = Next::kList;
    // If the watch cannot start even from a fresh list, keep the cache current by listing.
    if (!ListedLately()) return kAtOnce;
    ResumeSubscribers();
    return Backoff(failures_);
  }
  if (failure.kind == base::ErrorKind::kTimedOut) informer_.Count(&InformerCounters::stalls);
  if (in_stream && failure.code != 429) {
    next_ = Next::kList;
  } else if (failure.code == 0 || failure.code >= 500) {
    next_ = Next::kCheckVersion;
  }
  watch_refused_ = watch_refused_ || IsRefusal(failure.code);
  return Fail("watch", failure);
}

base::Duration Reflector::PollLater() {
  if (!std::exchange(polling_, true)) {
    informer_.log().Info("the server cannot watch this resource, so it is listed periodically");
  }
  failures_ = 0;
  next_ = Next::kList;
  if (!ResumeSubscribers()) return kAtOnce;
  const base::Duration period = base::Duration(timing_.timeout) / 4;
  return base::RandomBetween(period, period * 3 / 2);
}

bool Reflector::ListedLately() const {
  return listed_at_ && clock_.Now() - *listed_at_ < kHealthyWatch;
}

void Reflector::NoteAnswer() {
  informer_.NoteContact();
  // A server that has just restarted rejects a few requests. Reset the backoff from its outage, so
  // that those are retried quickly.
  if (std::exchange(unanswered_, 0) >= kOutageThreshold) failures_ = 0;
}

void Reflector::NoteRecovery() {
  failures_ = 0;
  if (std::exchange(logged_code_, std::nullopt)) informer_.log().Info("the watch works again");
}

base::Duration Reflector::Fail(std::string_view verb, const base::Error& failure) {
  if (failure.kind == base::ErrorKind::kCancelled) return kAtOnce;
  const kube::GroupVersionResource& resource = informer_.key().resource;
  std::string message = fmt::format("cannot {} {}: {}", verb, resource.FullName(), failure.message);
  if (failure.code == 404) {
    message = fmt::format("the server does not serve {} in version {}; is its CRD installed?",
                          resource.FullName(), resource.version);
    next_ = Next::kDiscover;
  }
  if (failure.code == 0 || failure.code == 502 || failure.code == 503) {
    ++unanswered_;
  } else if (std::exchange(unanswered_, 0) >= kOutageThreshold) {
    failures_ = 0;
  }
  if (logged_code_ != failure.code || clock_.Now() - logged_at_ >= kLogRepeat) {
    informer_.log().Warn(message);
    logged_code_ = failure.code;
    logged_at_ = clock_.Now();
  }
  blocked_ = blocked_ || IsRefusal(failure.code);
  may_list_stale_ = false;  // Meanwhile the host may see newer states in other ways.
  if (blocked_) informer_.ExpireWrites();
  informer_.Count(&InformerCounters::errors);
  informer_.SetProblem({std::move(message), blocked_});
  return std::max(Backoff(failures_), failure.retry_after);
}

}  // namespace davit::cache
