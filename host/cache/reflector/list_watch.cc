#include "host/cache/reflector/list_watch.h"

#include <fmt/format.h>

#include "host/cache/reflector/sinks.h"

namespace davit::cache {
namespace {

constexpr base::Duration kLongestList = std::chrono::minutes(10);
constexpr std::string_view kPageSize = "500";

// `as` is the kind of a reply that has only metadata, or empty.
net::Headers Accept(std::string_view as, bool protobuf) {
  const std::string options = as.empty() ? "" : fmt::format(";as={};g=meta.k8s.io;v=v1", as);
  std::string types = protobuf ? fmt::format("{}{},", protobuf::kMediaType, options) : "";
  if (!as.empty()) types += "application/json" + options + ",";
  return {{"Accept", types + "application/json"}};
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
  encoding_->ForgetVersion();
  auto listing = TryList(consistent, rewound, cancel);
  if (listing || listing.error().kind != base::ErrorKind::kUnsupported) return listing;
  return TryList(consistent, rewound, cancel);
}

base::Result<Listing> ListWatch::TryList(bool consistent, bool rewound,
                                         const std::stop_token& cancel) {
  Listing listing = informer_.BeginList();
  const auto objects = encoding_->Choose(*listing.projection, cancel);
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
    auto read = ReadPage(target, metadata_only, objects, sink, cancel);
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
  encoding_->ForgetVersion();
  DiscardingSink sink;
  const auto page = ReadPage(Collection().Query("limit", "1"), true, std::nullopt, sink, cancel);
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
  const auto objects = encoding_->Choose(projection, options.cancel);
  const char* const as = projection.fields().IsMetadataOnly() ? "PartialObjectMetadata" : "";
  auto response = Stream<protobuf::WatchTranscoder>(
      {.target = target.str(), .headers = Accept(as, objects.has_value())}, options, objects, sink);
  if (response || response.error().kind != base::ErrorKind::kUnsupported) return response;
  return base::Error{base::ErrorKind::kCancelled, response.error().message};
}

template <typename Transcoder>
base::Result<net::Response> ListWatch::Stream(const net::Request& request,
                                              const net::CallOptions& options,
                                              const std::optional<protobuf::ObjectDecoder>& objects,
                                              net::BodySink& sink) {
  if (!objects) return api_.Stream(request, options, sink);
  Transcoder transcoder(*objects, sink);
  auto response = api_.Stream(request, options, transcoder);
  encoding_->Learn(transcoder);
  if (const auto& failure = transcoder.failure())
    return base::Error{base::ErrorKind::kUnsupported, *failure};
  if (response) response->body = protobuf::ErrorBodyAsJson(std::move(response->body));
  return response;
}

kube::Target ListWatch::Collection() const {
  const WatchKey& key = informer_.key();
  kube::Target target(key.resource, key.name_space);
  return target.Query("labelSelector", key.labels.ToString())
      .Query("fieldSelector", key.fields.ToString());
}

base::Result<wire::ListMetadata> ListWatch::ReadPage(
    const kube::Target& target, bool metadata_only,
    const std::optional<protobuf::ObjectDecoder>& objects, wire::ListDecoder& decoder,
    const std::stop_token& cancel) {
  const auto response = Stream<protobuf::ListTranscoder>(
      {.target = target.str(),
       .headers = Accept(metadata_only ? "PartialObjectMetadataList" : "", objects.has_value())},
      {.timeout = kLongestList, .idle_timeout = idle_timeout_, .cancel = cancel, .bulk = true},
      objects, decoder);
  // A server can be configured to allow itself more time than the default.
  const bool timed_out = !response && response.error().kind == base::ErrorKind::kTimedOut;
  if (timed_out) idle_timeout_ = std::min(2 * idle_timeout_, kLongestList);
  if (!response || !response->ok()) return kube::ErrorOf(response);
  return decoder.Finish();
}

}  // namespace davit::cache
