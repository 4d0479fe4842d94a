#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "host/base/result.h"

namespace davit::net {

// The 4 or 16 bytes of an IP address, or nothing if `host` is a name.
std::optional<std::string> ParseIpAddress(const std::string& host);

struct HostPort {
  std::string host;  // In lower case, without brackets; may be empty.
  std::optional<std::uint16_t> port;

  // HOST or [IPv6], each with an optional :PORT.
  static std::optional<HostPort> Parse(std::string_view text);
};

std::string JoinHostPort(std::string_view host, std::uint16_t port);

struct Url {
  std::string scheme;  // http, https or socks5.
  std::string user;    // Decoded, as is the password.
  std::string password;
  std::string host;  // Without brackets.
  std::uint16_t port = 0;
  std::string target;  // Path and query as written; may be empty.

  // The error does not repeat `text`, which may hold secrets.
  static base::Result<Url> Parse(std::string_view text);

  bool secure() const { return scheme == "https"; }
  std::string HostAndPort() const { return JoinHostPort(host, port); }
  // As in a Host header: the scheme's own port is left out.
  std::string Authority() const;
  // SCHEME://AUTHORITY, which is safe to show.
  std::string Origin() const { return scheme + "://" + Authority(); }
};

// Escapes every byte but RFC 3986's unreserved ones.
std::string PercentEncode(std::string_view text);
// The decoded value of a request target's first parameter of that name. Empty if there is none.
std::string QueryParameter(std::string_view target, std::string_view name);

// The value of an Authorization header.
std::string BasicAuthorization(std::string_view user, std::string_view password);

}  // namespace davit::net
