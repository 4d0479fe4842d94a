#pragma once

#include <functional>
#include <memory>
#include <string>

#include "host/base/result.h"
#include "host/net/http.h"

namespace davit::net {

// Serves plain HTTP on one thread of its own until it is destroyed. Clients that are slow, send too
// much or hang up affect nobody else.
class HttpServer {
 public:
  // Runs on the server's thread, so it must not block.
  using Handler = std::function<Response(const Request&)>;

  // `address` is HOST:PORT, [IPv6]:PORT or :PORT; port 0 picks a free one.
  static base::Result<std::unique_ptr<HttpServer>> Listen(const std::string& address,
                                                          Handler handler);
  virtual ~HttpServer() = default;

  // HOST:PORT, with the port that was picked.
  virtual std::string address() const = 0;
};

}  // namespace davit::net
