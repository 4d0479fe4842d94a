#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "host/base/result.h"
#include "host/net/connection_limit.h"
#include "host/net/http.h"

namespace davit::net {

class ServerCertificate;

struct ServerOptions {
  std::string thread_name = "http";
  size_t header_bytes = size_t{16} << 10U;  // Exceeding it gives 431.
  size_t body_bytes = size_t{64} << 10U;    // Exceeding it gives 413.
  // Of all requests that are arriving or not yet answered. Exceeding it gives 429.
  size_t total_bytes = size_t{64} << 20U;
  // For a whole request to arrive, and again for its reply to be taken.
  base::Duration timeout = std::chrono::seconds(10);
  // For the first byte of a request. By default that is part of `timeout`.
  std::optional<base::Duration> idle_timeout;
  // At this limit, a new connection closes the one that has waited longest for its client.
  size_t connections = kServerConnections;
  // Turns on TLS, and is called for each connection. While it gives null, connections are closed.
  std::function<std::shared_ptr<const ServerCertificate>()> certificate;
  // The requests for which this is true are handled on a second thread, and delay no others.
  std::function<bool(const Request&)> is_slow;
  // Sees each slow request first, and must not block. It calls `decide` once, from any thread,
  // while the server lives: with a refusal, or with nothing to let the request through.
  using Decide = std::function<void(std::optional<Response>)>;
  std::function<void(const Request&, Decide decide)> authorize;
};

Response PlainText(int status, std::string text);

// Serves HTTP/1.1 on threads of its own until it is destroyed. Clients that are slow, send too
// much or hang up affect nobody else.
class HttpServer {
 public:
  // Must be thread-safe, and must not block unless the request `is_slow`.
  using Handler = std::function<Response(const Request&)>;

  // For any thread, while the server lives. Only the first call counts. A response with the header
  // Connection closes the connection.
  using Respond = std::function<void(Response)>;
  // If there is no response in time, `on_expiry` runs on the server's thread, and should give one.
  // It is destroyed once there is a response.
  struct Deadline {
    base::Duration after = std::chrono::minutes(1);
    std::function<void()> on_expiry;
  };
  // Runs on the server's thread, and must not block.
  using AsyncHandler = std::function<Deadline(Request, Respond)>;

  // `address` is HOST:PORT, [IPv6]:PORT or :PORT; port 0 picks a free one.
  static base::Result<std::unique_ptr<HttpServer>> Listen(const std::string& address,
                                                          Handler handler,
                                                          const ServerOptions& options = {});
  static base::Result<std::unique_ptr<HttpServer>> ListenAsync(const std::string& address,
                                                               AsyncHandler handler,
                                                               const ServerOptions& options);
  virtual ~HttpServer() = default;

  // HOST:PORT, with the port that was picked.
  virtual std::string address() const = 0;
  // Accepts no more connections, and closes each once it has no request. Returns when all are
  // closed, or after `longest`.
  virtual void Drain(base::Duration longest) = 0;
};

}  // namespace davit::net
