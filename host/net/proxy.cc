#include "host/net/proxy.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/asio/ip/address.hpp>
#include <boost/asio/ip/network_v4.hpp>
#include <boost/asio/ip/network_v6.hpp>
#include <cstdlib>

#include "host/net/reply_reader.h"

namespace davit::net {
namespace {

std::string GetEnv(const char* name, const char* other_name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') value = std::getenv(other_name);
  return value == nullptr ? "" : value;
}

// `block` is an address, or a network in CIDR notation.
bool IsInBlock(const std::string& host, std::string_view block) {
  namespace ip = boost::asio::ip;
  boost::system::error_code error;
  const ip::address address = ip::make_address(host, error);
  if (error) return false;
  const auto contains = [&](const auto& network, const auto& member) {
    return !error &&
           network.canonical() ==
               std::decay_t<decltype(network)>(member, network.prefix_length()).canonical();
  };
  if (block.find('/') == std::string_view::npos) {
    return ip::make_address(block, error) == address && !error;
  }
  return address.is_v4() ? contains(ip::make_network_v4(block, error), address.to_v4())
                         : contains(ip::make_network_v6(block, error), address.to_v6());
}

bool MatchesEntry(const Url& url, std::string_view entry) {
  if (entry == "*" || IsInBlock(url.host, entry)) return true;
  if (entry.starts_with("*.")) entry.remove_prefix(1);
  const auto place = HostPort::Parse(entry);
  if (!place || place->host.empty() || place->port.value_or(url.port) != url.port) return false;
  if (ParseIpAddress(url.host)) return IsInBlock(url.host, place->host);
  if (place->host.starts_with('.')) return url.host.ends_with(place->host);
  return url.host == place->host || url.host.ends_with("." + place->host);
}

base::Error ProxyError(std::string message) {
  return {base::ErrorKind::kNetwork, std::move(message)};
}

base::Status OpenHttpTunnel(Stream& stream, const Url& proxy, const Url& server, const Call& call) {
  std::string request = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n", server.HostAndPort());
  if (!proxy.user.empty()) {
    request += "Proxy-Authorization: " + BasicAuthorization(proxy.user, proxy.password) + "\r\n";
  }
  if (auto sent = stream.Send(request + "\r\n", call); !sent) return sent;
  const auto reply = ReplyReader("CONNECT", nullptr).Read(stream, call);
  if (!reply) return reply.error();
  if (!reply->ok())
    return ProxyError(fmt::format("it answered CONNECT with HTTP {}", reply->status));
  return base::Ok{};
}

// The client's side of RFC 1928 and RFC 1929.
class SocksHandshake {
 public:
  SocksHandshake(Stream& stream, const Call& call) : stream_(stream), call_(call) {}

  base::Status LogIn(const Url& proxy) {
    const std::string methods =
        proxy.user.empty() ? std::string{kNoLogin} : std::string{kNoLogin, kPassword};
    if (auto asked = Ask(kVersion + LengthPrefixed(methods), 2); !asked) return asked;
    if (answer_[0] != kVersion) return ProxyError("it does not speak SOCKS5");
    if (answer_[1] == kNoLogin) return base::Ok{};
    if (answer_[1] != kPassword || proxy.user.empty()) return ProxyError("it asks for a login");
    if (std::max(proxy.user.size(), proxy.password.size()) > UINT8_MAX) {
      return ProxyError("the user name or password is too long for SOCKS5");
    }
    if (auto asked = Ask('\1' + LengthPrefixed(proxy.user) + LengthPrefixed(proxy.password), 2);
        !asked) {
      return asked;
    }
    if (answer_[1] != 0) return ProxyError("it refused the user name and password");
    return base::Ok{};
  }

  base::Status Connect(const Url& server) {
    std::string request{kVersion, kConnect, 0};
    const auto address = ParseIpAddress(server.host);
    request += address ? (address->size() == 4 ? kIpv4 : kIpv6) + *address
                       : kName + LengthPrefixed(server.host);
    request += {static_cast<char>(server.port / 256), static_cast<char>(server.port % 256)};
    if (auto asked = Ask(request, 5); !asked) return asked;
    if (answer_[1] != 0) {
      return ProxyError(fmt::format("it could not connect (SOCKS5 reply {})", int{answer_[1]}));
    }
    // The answer ends with an address and a port, which are of no use here.
    if (answer_[3] == kName) return Await(5 + static_cast<unsigned char>(answer_[4]) + 2);
    return Await(4 + (answer_[3] == kIpv4 ? 4 : 16) + 2);
  }

 private:
  static constexpr char kVersion = 5;
  static constexpr char kNoLogin = 0;
  static constexpr char kPassword = 2;
  static constexpr char kConnect = 1;
  static constexpr char kIpv4 = 1;
  static constexpr char kName = 3;
  static constexpr char kIpv6 = 4;

  static std::string LengthPrefixed(const std::string& text) {
    return static_cast<char>(text.size()) + text;
  }

  base::Status Ask(const std::string& message, size_t answer_size) {
    answer_.clear();
    if (auto sent = stream_.Send(message, call_); !sent) return sent;
    return Await(answer_size);
  }

  base::Status Await(size_t answer_size) {
    while (answer_.size() < answer_size) {
      const auto bytes = stream_.Receive(call_);
      if (!bytes) return bytes.error();
      if (bytes->empty()) return ProxyError("the connection was closed");
      answer_ += *bytes;
    }
    return base::Ok{};
  }

  Stream& stream_;
  const Call& call_;
  std::string answer_;
};

}  // namespace

bool BypassesProxy(const Url& url, std::string_view no_proxy) {
  if (url.host == "localhost" || IsInBlock(url.host, "127.0.0.0/8") || IsInBlock(url.host, "::1")) {
    return true;
  }
  while (!no_proxy.empty()) {
    const std::string_view entry = no_proxy.substr(0, no_proxy.find_first_of(", \t"));
    if (MatchesEntry(url, entry)) return true;
    no_proxy.remove_prefix(std::min(entry.size() + 1, no_proxy.size()));
  }
  return false;
}

base::Result<std::optional<Url>> ProxyFromEnvironment(const Url& url) {
  const char* const name = url.secure() ? "HTTPS_PROXY" : "HTTP_PROXY";
  const std::string text = GetEnv(name, url.secure() ? "https_proxy" : "http_proxy");
  if (text.empty() || BypassesProxy(url, GetEnv("NO_PROXY", "no_proxy"))) {
    return std::optional<Url>();
  }
  auto proxy = Url::Parse(text.find("://") == std::string::npos ? "http://" + text : text);
  if (!proxy) return During(name, proxy.error());
  return std::optional(std::move(*proxy));
}

base::Status OpenTunnel(Stream& stream, const Url& proxy, const Url& server, const Call& call) {
  if (proxy.scheme != "socks5") return OpenHttpTunnel(stream, proxy, server, call);
  SocksHandshake handshake(stream, call);
  if (auto done = handshake.LogIn(proxy); !done) return done;
  return handshake.Connect(server);
}

}  // namespace davit::net
