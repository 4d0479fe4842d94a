#pragma once

#include <stop_token>
#include <string>

#include "host/cache/informer.h"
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
// Threading: not synchronized.
class ListWatch {
 public:
  ListWatch(Informer& informer, kube::Api& api) : informer_(informer), api_(api) {}

  // Reads all pages. Unless it is `consistent`, the server may answer from a cache that lags.
  base::Result<Listing> List(bool consistent, bool rewound, const std::stop_token& cancel);
  // The collection's present resource version.
  base::Result<std::string> CurrentVersion(const std::stop_token& cancel);
  // Asks for the events after `version`, and for the server to end the stream after `timeout`.
  base::Result<net::Response> Watch(const Projection& projection, const std::string& version,
                                    std::chrono::seconds timeout, const net::CallOptions& options,
                                    net::BodySink& sink);

 private:
  kube::Target Collection() const;
  base::Result<wire::ListMetadata> ReadPage(const kube::Target& target, bool metadata_only,
                                            wire::ListDecoder& decoder,
                                            const std::stop_token& cancel);

  Informer& informer_;
  kube::Api& api_;
  bool unpaged_ = false;
  base::Duration idle_timeout_ = kube::kLongestServerWait;
};

}  // namespace davit::cache
