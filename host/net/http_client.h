#pragma once

#include <memory>
#include <optional>
#include <string>

#include "host/net/http.h"
#include "host/net/idle_connections.h"
#include "host/net/tls.h"
#include "host/net/url.h"

namespace davit::net {

// How to reach one server.
struct Route {
  Url server;  // Its path goes before each request's target.
  std::optional<Url> proxy;
  std::string tls_server_name;  // Empty: the server's host.

  bool NeedsTls() const { return server.secure() || (proxy && proxy->secure()); }
};

// One attempt to send a request.
struct Attempt {
  const Request& request;
  const Headers& default_headers;  // Each is sent unless the request has one of that name.
  BodySink* sink = nullptr;        // Takes a 2xx body, if given.
  HeaderNames wanted_headers;      // The reply headers to keep. Empty keeps all.
  bool sent = false;               // Set once the server may have got the request.
};

// HTTP/1.1 to one server, on the caller's thread. Each call in progress has a connection to itself,
// so none waits for another; a few finished ones are kept for reuse. Thread-safe.
class HttpClient {
 public:
  // `tls` may be null if the route needs none.
  HttpClient(Route route, std::shared_ptr<const TlsContext> tls);

  // Repeats a GET or HEAD once if its connection breaks, unless the sink has seen a part of it.
  base::Result<Response> Send(Attempt& attempt, const Call& call);

  void DropIdleConnections() { idle_.Clear(); }

 private:
  base::Result<std::string> FormatHead(const Attempt& attempt) const;
  base::Result<std::unique_ptr<Stream>> Dial(const Call& call) const;
  base::Result<std::unique_ptr<Stream>> ConnectViaProxy(const Url& proxy, const Call& call) const;

  const Route route_;
  const std::shared_ptr<const TlsContext> tls_;
  // Plain HTTP is handed to an HTTP proxy request by request; all else goes through a tunnel.
  const bool forwarded_;
  std::string target_prefix_;
  Headers standard_headers_;
  IdleConnections idle_;
};

}  // namespace davit::net
