#pragma once

#include <compare>
#include <memory>
#include <string>

#include "host/net/stream.h"

namespace davit::net {

struct TlsSettings {
  std::string authorities;  // PEM. Empty: the system's roots.
  std::string certificate;  // PEM: the client's, then any intermediates. May be empty.
  std::string key;          // PEM.
  bool skip_verification = false;

  auto operator<=>(const TlsSettings&) const = default;
};

// A client's trusted authorities and its own certificate. Immutable and thread-safe.
class TlsContext {
 public:
  static base::Result<std::shared_ptr<const TlsContext>> Create(const TlsSettings& settings);
  virtual ~TlsContext() = default;

  // Does a handshake over `lower`, with TLS 1.2 or later. The server's certificate must be for
  // `server_name`, which is a host name or an IP address.
  virtual base::Result<std::unique_ptr<Stream>> Secure(std::unique_ptr<Stream> lower,
                                                       const std::string& server_name,
                                                       const Call& call) const = 0;
};

}  // namespace davit::net
