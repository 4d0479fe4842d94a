#pragma once

#include <functional>
#include <memory>
#include <string>

#include "host/base/result.h"
#include "host/net/http.h"

namespace davit::net {

struct ServerOptions {
  size_t header_bytes = size_t{16} << 10U;  // Exceeding it gives 431.
  size_t body_bytes = size_t{64} << 10U;    // Exceeding it gives 413.
  // For a whole request to arrive, and again for its reply to be taken.
  base::Duration timeout = std::chrono::seconds(10);
  // At this limit, a new connection closes the one that has waited longest.
  size_t connections = 128;
  // The requests for which this is true are handled on a second thread, and delay no others.
  std::function<bool(const Request&)> is_slow;
};

// Serves plain HTTP on threads of its own until it is destroyed. Clients that are slow, send too
// much or hang up affect nobody else.
class HttpServer {
 public:
  // Must be thread-safe, and must not block unless the request `is_slow`.
  using Handler = std::function<Response(const Request&)>;

  // `address` is HOST:PORT, [IPv6]:PORT or :PORT; port 0 picks a free one.
  static base::Result<std::unique_ptr<HttpServer>> Listen(const std::string& address,
                                                          Handler handler,
                                                          const ServerOptions& options = {});
  virtual ~HttpServer() = default;

  // HOST:PORT, with the port that was picked.
  virtual std::string address() const = 0;
};

}  // namespace davit::net
