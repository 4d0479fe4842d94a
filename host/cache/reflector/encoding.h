#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "host/base/mutex.h"
#include "host/cache/informer.h"
#include "host/kube/api.h"
#include "host/protobuf/transcoder.h"

namespace davit::cache {

// Chooses between protobuf and JSON for an informer's requests, and reports the choice there.
//
// Ownership: borrows all that it is given.
// Threading: thread-safe.
class Encoding {
 public:
  // With no table, it is always JSON.
  Encoding(Informer& informer, kube::Api& api, const protobuf::Table* table)
      : informer_(informer), api_(api), table_(table) {}

  // Nothing for JSON. The decoder borrows `projection`.
  std::optional<protobuf::ObjectDecoder> Choose(const Projection& projection,
                                                const std::stop_token& cancel);
  // Call after each reply. If that shows that protobuf will not do, it is JSON from then on.
  void Learn(const protobuf::Transcoder& transcoder);
  // Call when the server may have been upgraded.
  void ForgetVersion();

 private:
  std::nullopt_t UseJson(std::string cause);
  // Whether it is older than 1.34. Nothing if it does not say.
  std::optional<bool> IsServerOld(const std::stop_token& cancel);

  Informer& informer_;
  kube::Api& api_;
  const protobuf::Table* const table_;
  base::Mutex mutex_;
  bool json_only_ GUARDED_BY(mutex_) = false;
  std::optional<bool> server_is_old_ GUARDED_BY(mutex_);
};

}  // namespace davit::cache
