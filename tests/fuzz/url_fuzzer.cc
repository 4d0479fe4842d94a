#include <algorithm>
#include <string>

#include "host/net/proxy.h"
#include "host/net/url.h"
#include "tests/fuzz/fuzzing.h"

namespace davit::test {
namespace {

void CheckRoundTrip(const net::Url& url) {
  const std::string sent = url.Authority() + url.target;
  Require(!HasControlCharacter(sent) && sent.find(' ') == std::string::npos,
          "a URL cannot add to a request's header");
  const auto again = net::Url::Parse(url.scheme + "://" + net::PercentEncode(url.user) + ':' +
                                     net::PercentEncode(url.password) + '@' + sent);
  Require(again && again->host == url.host && again->port == url.port &&
              again->target == url.target && again->user == url.user &&
              again->password == url.password,
          "a URL reads back as itself");
}

void CheckNoProxy(const net::Url& url, const std::string& list) {
  const size_t comma = list.find(',');
  const std::string rest = comma == std::string::npos ? "" : list.substr(comma + 1);
  Require(net::BypassesProxy(url, list) ==
              (net::BypassesProxy(url, list.substr(0, comma)) || net::BypassesProxy(url, rest)),
          "entries do not affect each other");
  Require(net::BypassesProxy(url, list + ',' + url.HostAndPort()), "a listed host is bypassed");
}

}  // namespace

// The first line is a URL, and the rest is NO_PROXY.
void Fuzz(std::string_view input) {
  const std::string_view line = input.substr(0, input.find('\n'));
  const auto url = net::Url::Parse(line);
  if (!url) return Require(!url.error().message.empty(), "a refusal has a cause");
  Require(!url->host.empty() && url->port != 0, "a URL has a host and a port");
  CheckRoundTrip(*url);
  CheckNoProxy(*url, std::string(input.substr(std::min(line.size() + 1, input.size()))));
}

}  // namespace davit::test
