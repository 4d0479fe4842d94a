#include "host/cache/reflector/list_watch.h"

#include <fmt/format.h>

#include "host/cache/reflector/sinks.h"

namespace davit::cache {
namespace {

constexpr base::Duration kLongestList = std::chrono::minutes(10);
constexpr std::string_view kPageSize = "500";

net::Headers AcceptMetadata(bool wanted, std::string_view kind) {
  if (!wanted) return {};
  return {
      {"Accept", fmt::format("application/json;as={};g=meta.k8s.io;v=v1,application/json", kind)}};
}

}  // namespace

bool IsExpired(const base::Error& failure) {
  return failure.code == 410 || failure.reason == "Expired" || failure.reason == "Gone";
}

bool IsTooNew(const base::Error& failure) {
  for (const json::JsonView cause : json::JsonView::Trusted(failure.details)["causes"].Elements()) {
    if (cause["reason"].IsString("ResourceVersionTooLarge")) return true;
  }
  return false;
}

base::Result<Listing> ListWatch::List(bool consistent, bool rewound,
                                      const std::stop_token& cancel) {
  Listing listing = informer_.BeginList();
  listing.consistent = consistent;
  listing.rewound = rewound;
  const bool metadata_only = listing.projection->fields().IsMetadataOnly();
  wire::ListMetadata page;
  do {
    kube::Target target = Collection();
    target.Query("limit", unpaged_ ? "" : kPageSize).Query("continue", page.continue_token);
    const bool first_page = page.continue_token.empty();
    if (first_page && !consistent) target.Query("resourceVersion", "0");
    ListSink sink(informer_, listing);
    auto read = ReadPage(target, metadata_only, sink, cancel);
    if (!read) {
      // The continue token expired. Paging would probably be too slow again, so list in one piece.
      if (!first_page && IsExpired(read.error())) unpaged_ = true;
      return read.error();
    }
    informer_.NoteContact();
    page = std::move(*read);
    if (first_page) listing.version = page.resource_version;
  } while (!page.continue_token.empty());
  unpaged_ = false;
  return listing;
}

base::Result<std::string> ListWatch::CurrentVersion(const std::stop_token& cancel) {
  DiscardingSink sink;
  const auto page = ReadPage(Collection().Query("limit", "1"), true, sink, cancel);
  if (!page) return page.error();
  return page->resource_version;
}

base::Result<net::Response> ListWatch::Watch(const Projection& projection,
                                             const std::string& version,
                                             std::chrono::seconds timeout,
                                             const net::CallOptions& options, net::BodySink& sink) {
  kube::Target target = Collection();
  target.Query("watch", "1").Query("resourceVersion", version).Query("allowWatchBookmarks", "true");
  target.Query("timeoutSeconds", std::to_string(timeout.count()));
  const bool metadata_only = projection.fields().IsMetadataOnly();
  return api_.Stream(
      {.target = target.str(), .headers = AcceptMetadata(metadata_only, "PartialObjectMetadata")},
      options, sink);
}

kube::Target ListWatch::Collection() const {
  const WatchKey& key = informer_.key();
  kube::Target target(key.resource, key.name_space);
  return target.Query("labelSelector", key.labels.ToString())
      .Query("fieldSelector", key.fields.ToString());
}

base::Result<wire::ListMetadata> ListWatch::ReadPage(const kube::Target& target, bool metadata_only,
                                                     wire::ListDecoder& decoder,
                                                     const std::stop_token& cancel) {
  const auto response = api_.Stream(
      {.target = target.str(),
       .headers = AcceptMetadata(metadata_only, "PartialObjectMetadataList")},
      {.timeout = kLongestList, .idle_timeout = idle_timeout_, .cancel = cancel, .bulk = true},
      decoder);
  // A server can be configured to allow itself more time than the default.
  const bool timed_out = !response && response.error().kind == base::ErrorKind::kTimedOut;
  if (timed_out) idle_timeout_ = std::min(2 * idle_timeout_, kLongestList);
  if (!response || !response->ok()) return kube::ErrorOf(response);
  return decoder.Finish();
}

}  // namespace davit::cache
