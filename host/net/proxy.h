#pragma once

#include <optional>
#include <string_view>

#include "host/net/stream.h"
#include "host/net/url.h"

namespace davit::net {

// Whether `url` is reached directly under this NO_PROXY list, by the rules of Go's programs:
// "*", addresses, CIDR blocks, and names with their subdomains, each with an optional port.
// Loopback always is.
bool BypassesProxy(const Url& url, std::string_view no_proxy);

// The proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY, or their lower-case forms, give for `url`.
base::Result<std::optional<Url>> ProxyFromEnvironment(const Url& url);

// Asks `proxy`, at the other end of `stream`, to pass all further bytes to `server`.
base::Status OpenTunnel(Stream& stream, const Url& proxy, const Url& server, const Call& call);

}  // namespace davit::net
