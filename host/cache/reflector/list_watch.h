#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "host/cache/informer.h"
#include "host/cache/reflector/encoding.h"
#include "host/kube/api.h"
#include "host/kube/api_error.h"
#include "host/wire/list_decoder.h"

namespace davit::cache {

// Whether the server no longer has the resource version, or does not have it yet.
bool IsExpired(const base::Error& failure);
bool IsTooNew(const base::Error& failure);

// The requests for one informer's collection. None changes its store.
//
// Ownership: borrows all that it is given.
// Threading: not synchronized. A copy may be used on another thread, and shares the encoding.
class ListWatch {
 public:
  // With a table, it asks for protobuf where it can. Sinks get JSON either way.
  ListWatch(Informer& informer, kube::Api& api, const protobuf::Table* table = nullptr)
      : informer_(informer),
        api_(api),
        encoding_(std::make_shared<Encoding>(informer, api, table)) {}

  // Reads all pages. Unless it is `consistent`, the server may answer from a cache that lags.
  base::Result<Listing> List(bool consistent, bool rewound, const std::stop_token& cancel);
  // The collection's present resource version.
  base::Result<std::string> CurrentVersion(const std::stop_token& cancel);
  // Asks for the events after `version`, and for the server to end the stream after `timeout`. If
  // it has to change to JSON, it fails with kCancelled.
  base::Result<net::Response> Watch(const Projection& projection, const std::string& version,
                                    std::chrono::seconds timeout, const net::CallOptions& options,
                                    net::BodySink& sink);

 private:
  kube::Target Collection() const;
  // Fails with kUnsupported if the list must begin again, as JSON.
  base::Result<Listing> TryList(bool consistent, bool rewound, const std::stop_token& cancel);
  base::Result<wire::ListMetadata> ReadPage(const kube::Target& target, bool metadata_only,
                                            const std::optional<protobuf::ObjectDecoder>& objects,
                                            wire::ListDecoder& decoder,
                                            const std::stop_token& cancel);
  // Reads protobuf if there are `objects`. Fails with kUnsupported if that turns out not to do.
  template <typename Transcoder>
  base::Result<net::Response> Stream(const net::Request& request, const net::CallOptions& options,
                                     const std::optional<protobuf::ObjectDecoder>& objects,
                                     net::BodySink& sink);

  Informer& informer_;
  kube::Api& api_;
  std::shared_ptr<Encoding> encoding_;
  bool unpaged_ = false;
  base::Duration idle_timeout_ = kube::kLongestServerWait;
};

}  // namespace davit::cache
