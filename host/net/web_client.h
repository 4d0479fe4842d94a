#pragma once

#include <memory>
#include <string>

#include "host/base/result.h"
#include "host/net/http.h"
#include "host/net/tls.h"

namespace davit::net {

// HTTP and HTTPS to any URL, verified against the system's roots by default. Thread-safe.
class WebClient {
 public:
  virtual ~WebClient() = default;

  // `request.target` is taken from `url`. A malformed URL, method or header gives kInvalid. No
  // error's message repeats a URL's user, path or query, a header or a body, since they may hold
  // secrets.
  virtual base::Result<Response> Send(const std::string& url, Request request,
                                      const CallOptions& options, const TlsSettings& tls) = 0;
};

// Loads no certificates until it is used. Honours HTTP_PROXY, HTTPS_PROXY and NO_PROXY.
std::unique_ptr<WebClient> NewWebClient();

}  // namespace davit::net
