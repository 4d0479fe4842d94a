#include "host/net/url.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <boost/url.hpp>

#include "davit/text.h"
#include "host/base/byte_set.h"
#include "host/base/text.h"

namespace davit::net {
namespace {

// People write a bare "%" in passwords. Boost.URL refuses one, so here it stands for itself.
std::string PercentDecode(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    const auto escape = boost::urls::make_pct_string_view(text.substr(0, text[0] == '%' ? 3 : 1));
    decoded += escape ? escape->decode() : "%";
    text.remove_prefix(escape ? escape->size() : 1);
  }
  return decoded;
}

std::uint16_t DefaultPort(std::string_view scheme) {
  if (scheme == "https") return 443;
  if (scheme == "http") return 80;
  return scheme == "socks5" ? 1080 : 0;
}

base::Error Malformed(std::string_view cause) {
  return {base::ErrorKind::kInvalid, fmt::format("malformed URL: {}", cause)};
}

}  // namespace

std::optional<std::string> ParseIpAddress(const std::string& host) {
  const bool v6 = host.find(':') != std::string::npos;
  std::string bytes(v6 ? sizeof(in6_addr) : sizeof(in_addr), '\0');
  if (inet_pton(v6 ? AF_INET6 : AF_INET, host.c_str(), bytes.data()) != 1) return std::nullopt;
  return bytes;
}

// Not Boost.URL, which in 1.81 refuses a name that begins with an IPv4 address: 10.0.0.1.example.
std::optional<HostPort> HostPort::Parse(std::string_view text) {
  HostPort parsed;
  if (const size_t colon = text.rfind(':'); colon != std::string_view::npos && text.back() != ']') {
    parsed.port = base::ParseNumber<std::uint16_t>(text.substr(colon + 1));
    if (!parsed.port) return std::nullopt;
    text = text.substr(0, colon);
  }
  const bool bracketed = text.starts_with('[') && text.ends_with(']');
  parsed.host = base::AsciiLower(bracketed ? text.substr(1, text.size() - 2) : text);
  constexpr size_t kLongestName = 255;
  const bool valid = bracketed ? ParseIpAddress(parsed.host).has_value()
                               : base::ByteSet::Alphanumeric().With("-._").HasAllOf(parsed.host);
  return valid && parsed.host.size() <= kLongestName ? std::optional(parsed) : std::nullopt;
}

std::string JoinHostPort(std::string_view host, std::uint16_t port) {
  return host.find(':') == std::string_view::npos ? fmt::format("{}:{}", host, port)
                                                  : fmt::format("[{}]:{}", host, port);
}

base::Result<Url> Url::Parse(std::string_view text) {
  if (std::ranges::any_of(text, [](unsigned char c) { return c <= ' ' || c == 0x7f; })) {
    return Malformed("it holds a space or a control character");
  }
  // Paths and queries are sent as they are written.
  Url url;
  const size_t separator = text.find("://");
  if (separator != std::string_view::npos) url.scheme = base::AsciiLower(text.substr(0, separator));
  if (url.scheme == "socks5h") url.scheme = "socks5";  // Names go to the proxy in either case.
  if (DefaultPort(url.scheme) == 0) return Malformed("it must begin with http:// or https://");

  text = text.substr(0, text.find('#')).substr(separator + 3);
  std::string_view authority = text.substr(0, text.find_first_of("/?"));
  url.target = text.substr(authority.size());
  if (const size_t at = authority.rfind('@'); at != std::string_view::npos) {
    const size_t colon = std::min(authority.find(':'), at);
    url.user = PercentDecode(authority.substr(0, colon));
    if (colon < at) url.password = PercentDecode(authority.substr(colon + 1, at - colon - 1));
    authority.remove_prefix(at + 1);
  }
  const auto place = HostPort::Parse(authority);
  if (!place || place->host.empty() || place->port == 0) {
    return Malformed("expected HOST, HOST:PORT or [IPv6]:PORT");
  }
  url.host = place->host;
  url.port = place->port.value_or(DefaultPort(url.scheme));
  return url;
}

std::string Url::Authority() const {
  std::string text = HostAndPort();
  if (port == DefaultPort(scheme)) text.erase(text.rfind(':'));
  return text;
}

std::string QueryParameter(std::string_view target, std::string_view name) {
  for (size_t at = target.find('?'); at != std::string_view::npos; at = target.find('&', at + 1)) {
    const std::string_view pair = target.substr(at + 1, target.find('&', at + 1) - at - 1);
    if (!pair.starts_with(std::string(name) + "=")) continue;
    std::string value(pair.substr(name.size() + 1));
    std::ranges::replace(value, '+', ' ');
    return PercentDecode(value);
  }
  return "";
}

std::string PercentEncode(std::string_view text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

std::string BasicAuthorization(std::string_view user, std::string_view password) {
  return "Basic " + Base64Encode(fmt::format("{}:{}", user, password));
}

}  // namespace davit::net
