#pragma once

#include "host/base/result.h"
#include "host/net/http.h"

namespace davit::kube {

// The API server, as a transport. Targets begin at /api or /apis. Thread-safe.
//
// Every HTTP status is a Response; an error means that none arrived. Both calls add credentials,
// renew them once on a 401, and send "Accept: application/json" unless the request has its own. Of
// a reply's headers they keep only Content-Type, Retry-After and Warning. A 429 that a busier
// transport has caused slows that one, and is repeated at once: see Throttle.
class Api {
 public:
  virtual ~Api() = default;

  // Waits out and repeats a 429 or 5xx that has Retry-After, while the time-out allows. After a
  // broken connection it repeats only a GET.
  virtual base::Result<net::Response> Send(const net::Request& request,
                                           const net::CallOptions& options) = 0;

  // A 2xx body goes to `sink`, and any other into the Response. Retry-After is the caller's to
  // honour. A body that breaks off is an error.
  virtual base::Result<net::Response> Stream(const net::Request& request,
                                             const net::CallOptions& options,
                                             net::BodySink& sink) = 0;
};

}  // namespace davit::kube
