#include "host/cache/reflector.h"

#include <fmt/core.h>

#include <algorithm>

#include "host/base/memory.h"
#include "host/cache/feeds.h"
#include "host/kube/discovery.h"
#include "host/kube/resource_version.h"

namespace davit::cache {
namespace {

using namespace std::chrono_literals;

constexpr base::Duration kAtOnce{};
constexpr base::Duration kWatchMargin = 5s;
constexpr base::Duration kHealthyWatch = 10s;
constexpr base::Duration kLongestListSilence = 35s;
constexpr base::Duration kLongestList = 10min;
constexpr base::Duration kLogRepeat = 1min;
// A restore behind a load balancer breaks no connection, and a watch from the future stays silent.
constexpr int kQuietWatchesPerCheck = 10;
constexpr int kTriesThatMakeAnOutage = 3;
constexpr std::string_view kPageSize = "500";

net::Headers AcceptMetadata(bool wanted, std::string_view kind) {
  if (!wanted) return {};
  return {
      {"Accept", fmt::format("application/json;as={};g=meta.k8s.io;v=v1,application/json", kind)}};
}

base::Result<kube::ListMetadata, kube::ApiFailure> ReadPage(kube::Api& api,
                                                            const kube::Target& target,
                                                            bool metadata_only,
                                                            kube::ListDecoder& decoder,
                                                            const std::stop_token& cancel) {
  const auto response =
      api.Stream({.target = target.str(),
                  .headers = AcceptMetadata(metadata_only, "PartialObjectMetadataList")},
                 {.timeout = kLongestList,
                  .idle_timeout = kLongestListSilence,
                  .cancel = cancel,
                  .bulk = true},
                 decoder);
  if (!response || !response->ok()) return kube::ApiFailure::Of(response);
  const auto page = decoder.Finish();
  if (!page) return kube::ApiFailure::FromError(page.error());
  if (page->resource_version.empty()) {
    return kube::ApiFailure{.message = "the list has no resource version, so it cannot be watched"};
  }
  return *page;
}

bool IsExpired(const kube::ApiFailure& failure) {
  return failure.code == 410 || failure.reason == "Expired" || failure.reason == "Gone";
}

bool IsTooNew(const kube::ApiFailure& failure) {
  for (const base::JsonView cause : base::JsonView::Trusted(failure.details)["causes"].Elements()) {
    if (cause["reason"].IsString("ResourceVersionTooLarge")) return true;
  }
  return false;
}

}  // namespace

Reflector::Reflector(Informer& informer, kube::Api& api, const base::Clock& clock,
                     WatchTiming timing)
    : informer_(informer), api_(api), clock_(clock), timing_(timing) {}

base::Duration Reflector::Step(const std::stop_token& cancel) {
  if (next_ == Next::kDiscover) return Discover(cancel);
  if (next_ == Next::kList || informer_.NeedsList()) return List(cancel);
  return next_ == Next::kCheckVersion ? CheckVersion(cancel) : Watch(cancel);
}

base::Duration Reflector::Discover(const std::stop_token& cancel) {
  const auto found = kube::Discover(api_, informer_.key().resource, cancel);
  if (!found) return Fail("discover", found.error());
  NoteAnswer();
  if (!found->namespaced && !informer_.key().name_space.empty()) {
    return Fail("list", {.code = 400, .message = "it is cluster-scoped, but has a namespace here"});
  }
  kind_ = found->kind;
  next_ = Next::kList;
  return kAtOnce;
}

base::Duration Reflector::List(const std::stop_token& cancel) {
  next_ = Next::kList;
  Listing listing = informer_.BeginList();
  listing.kind = kind_;
  listing.rewound = rewound_;
  // The server's own cache answers far sooner, but may be older than what we have already seen.
  listing.consistent = !may_list_stale_;
  const bool metadata_only = listing.projection->fields().IsMetadataOnly();

  kube::ListMetadata page;
  do {
    kube::Target target = Collection();
    target.Query("limit", unpaged_ ? "" : kPageSize).Query("continue", page.continue_token);
    const bool first_page = page.continue_token.empty();
    if (first_page && !listing.consistent) target.Query("resourceVersion", "0");
    ListFeed feed(informer_, listing);
    auto read = ReadPage(api_, target, metadata_only, feed, cancel);
    if (!read) {
      // Pages that take longer than the server keeps their snapshot would never finish.
      if (!first_page && IsExpired(read.error())) unpaged_ = true;
      return Fail("list", read.error());
    }
    NoteAnswer();
    page = std::move(*read);
    if (first_page) listing.version = page.resource_version;
  } while (!page.continue_token.empty());

  informer_.FinishList(std::move(listing));
  base::ReturnFreeMemory();
  metadata_only_ = metadata_only;
  may_list_stale_ = unpaged_ = rewound_ = false;
  listed_at_ = clock_.Now();
  next_ = Next::kWatch;
  return kAtOnce;
}

base::Duration Reflector::CheckVersion(const std::stop_token& cancel) {
  DiscardingFeed feed;
  const auto page = ReadPage(api_, Collection().Query("limit", "1"), true, feed, cancel);
  if (!page) return Fail("list", page.error());
  NoteAnswer();
  rewound_ = kube::VersionBefore(page->resource_version, informer_.version());
  quiet_watches_ = 0;
  next_ = rewound_ ? Next::kList : Next::kWatch;
  return kAtOnce;
}

base::Duration Reflector::Watch(const std::stop_token& cancel) {
  const auto timeout = std::chrono::round<std::chrono::seconds>(
      base::RandomBetween(timing_.timeout, timing_.timeout * 3 / 2));
  const std::string from = informer_.version();
  kube::Target target = Collection();
  target.Query("watch", "1").Query("resourceVersion", from).Query("allowWatchBookmarks", "true");
  target.Query("timeoutSeconds", std::to_string(timeout.count()));

  std::stop_source end;
  const std::stop_callback on_cancel(cancel, [&end] { end.request_stop(); });
  WatchFeed feed(informer_, [&] {
    NoteAnswer();
    // A cache that stood still while it was refused must catch up before plugins act on it again.
    if (blocked_ && !ListedLately()) {
      next_ = Next::kList;
      end.request_stop();
      return;
    }
    blocked_ = false;
    informer_.SetProblem({});
  });
  informer_.Count(&InformerCounters::watch_starts);
  const base::TimePoint began = clock_.Now();
  const auto response = api_.Stream(
      {.target = target.str(), .headers = AcceptMetadata(metadata_only_, "PartialObjectMetadata")},
      {.timeout = timeout + kWatchMargin,
       .cancel = end.get_token()},
      feed);
  if (next_ == Next::kList) return kAtOnce;

  const bool healthy =
      feed.opened() &&
      clock_.Now() - began >= std::min<base::Duration>(kHealthyWatch, timeout * 9 / 10);
  if (healthy) NoteRecovery();
  if (feed.failure()) return AfterWatchFailure(*feed.failure(), true);
  if (!response || !response->ok()) return AfterWatchFailure(kube::ApiFailure::Of(response), false);
  if (feed.broken()) {
    return AfterWatchFailure({.message = "the stream holds something that is no event"}, true);
  }
  if (!healthy) return Backoff();

  informer_.NoteContact();
  informer_.SweepWrites();
  quiet_watches_ = informer_.version() == from ? quiet_watches_ + 1 : 0;
  if (quiet_watches_ >= kQuietWatchesPerCheck) next_ = Next::kCheckVersion;
  return kAtOnce;
}

base::Duration Reflector::AfterWatchFailure(const kube::ApiFailure& failure, bool in_stream) {
  if (failure.kind == base::ErrorKind::kCancelled) return kAtOnce;
  if (IsExpired(failure) || IsTooNew(failure)) {
    informer_.log().Info("the watch cannot resume; listing again", {{"cause", failure.message}});
    NoteAnswer();
    next_ = Next::kList;
    return ListedLately() ? Backoff() : kAtOnce;
  }
  if (failure.kind == base::ErrorKind::kTimedOut) informer_.Count(&InformerCounters::stalls);
  if (in_stream && failure.code != 429) {
    next_ = Next::kList;
  } else if (failure.code == 0 || failure.code >= 500) {
    next_ = Next::kCheckVersion;
  }
  return Fail("watch", failure);
}

kube::Target Reflector::Collection() const {
  const WatchKey& key = informer_.key();
  kube::Target target(key.resource, key.name_space);
  return target.Query("labelSelector", key.labels.ToString())
      .Query("fieldSelector", key.fields.ToString());
}

bool Reflector::ListedLately() const {
  return listed_at_ && clock_.Now() - *listed_at_ < kHealthyWatch;
}

void Reflector::NoteAnswer() {
  informer_.NoteContact();
  // A server that has just come back refuses a few calls while it warms up. Those deserve quick
  // retries, not the long waits that its outage built up.
  if (std::exchange(unanswered_, 0) >= kTriesThatMakeAnOutage) failures_ = 0;
}

void Reflector::NoteRecovery() {
  failures_ = 0;
  if (std::exchange(logged_code_, std::nullopt)) informer_.log().Info("the watch works again");
}

base::Duration Reflector::Fail(std::string_view verb, const kube::ApiFailure& failure) {
  if (failure.kind == base::ErrorKind::kCancelled) return kAtOnce;
  const kube::Resource& resource = informer_.key().resource;
  std::string message = fmt::format("cannot {} {}: {}", verb, resource.FullName(), failure.message);
  if (failure.code == 404) {
    message = fmt::format("the server does not serve {} in version {}; is its CRD installed?",
                          resource.FullName(), resource.version);
    next_ = Next::kDiscover;
  }
  if (failure.code == 0 || failure.code == 502 || failure.code == 503) {
    ++unanswered_;
  } else if (std::exchange(unanswered_, 0) >= kTriesThatMakeAnOutage) {
    failures_ = 0;
  }

  if (logged_code_ != failure.code || clock_.Now() - logged_at_ >= kLogRepeat) {
    informer_.log().Warn(message);
    logged_code_ = failure.code;
    logged_at_ = clock_.Now();
  }
  blocked_ = blocked_ || failure.code == 400 || failure.code == 403 || failure.code == 404;
  if (blocked_) informer_.SweepWrites();
  informer_.Count(&InformerCounters::errors);
  informer_.SetProblem({std::move(message), blocked_});
  return std::max(Backoff(), failure.retry_after);
}

base::Duration Reflector::Backoff() {
  // 0.25 s, doubling to 4 s, and up to three quarters more.
  const base::Duration least = base::Duration(250ms) * (1U << std::min(failures_, 4));
  failures_ = std::min(failures_ + 1, 4);
  return base::RandomBetween(least, least * 7 / 4);
}

}  // namespace davit::cache
