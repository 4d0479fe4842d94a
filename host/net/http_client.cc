#include "host/net/http_client.h"

#include <fmt/core.h>

#include <utility>

#include "host/base/byte_set.h"
#include "host/base/version.h"
#include "host/net/proxy.h"
#include "host/net/reply_reader.h"
#include "host/net/tcp.h"

namespace davit::net {
namespace {

// For DNS, connecting, the proxy and the TLS handshake together.
constexpr std::chrono::seconds kDialTimeout(15);
// A body up to this size shares a write, and so a packet, with the head.
constexpr size_t kMaxJoinedBodyBytes = size_t{64} << 10U;

constexpr auto kTokenBytes = base::ByteSet::Alphanumeric().With("-!#$%&'*+.^_`|~");
constexpr auto kTargetBytes = base::ByteSet::Range('!', 0xff).Without("\x7f");
constexpr auto kValueBytes = kTargetBytes.With(" \t");

bool IsToken(std::string_view text) { return !text.empty() && kTokenBytes.HasAllOf(text); }

base::Status CheckRequest(const Request& request) {
  if (!IsToken(request.method) || request.method == "CONNECT") {
    return base::Invalid("the HTTP method is not valid");
  }
  if (!request.target.starts_with('/') || !kTargetBytes.HasAllOf(request.target)) {
    return base::Invalid("the request's path is not valid");
  }
  for (const char* const framing : {"Content-Length", "Transfer-Encoding"}) {
    if (FindHeader(request.headers, framing)) {
      return base::Invalid(fmt::format("the header {} cannot be set", framing));
    }
  }
  return base::Ok{};
}

base::Status AppendHeader(std::string& head, const Header& header) {
  if (!IsToken(header.name)) return base::Invalid("a header's name is not valid");
  if (!kValueBytes.HasAllOf(header.value)) {
    return base::Invalid(fmt::format("the header {} holds a control character", header.name));
  }
  head.append(header.name).append(": ").append(header.value).append("\r\n");
  return base::Ok{};
}

base::Result<Response> Exchange(Stream& stream, std::string_view head, std::string_view body,
                                ReplyReader& reader, const Call& call) {
  base::Status sent = stream.Send(head, call);
  if (sent && !body.empty()) sent = stream.Send(body, call);
  if (!sent && sent.error().kind != base::ErrorKind::kNetwork) return sent.error();
  // A server may refuse a request and hang up before it has read all of it.
  auto response = reader.Read(stream, call);
  if (!response && !sent) return sent.error();
  return response;
}

}  // namespace

HttpClient::HttpClient(Route route, std::shared_ptr<const TlsContext> tls)
    : route_(std::move(route)),
      tls_(std::move(tls)),
      forwarded_(route_.proxy && route_.proxy->scheme != "socks5" && !route_.server.secure()),
      target_prefix_((forwarded_ ? route_.server.Origin() : "") + route_.server.target),
      standard_headers_{{"Host", route_.server.Authority()},
                        {"User-Agent", fmt::format("davit/{}", base::Version())}} {
  if (forwarded_ && route_.proxy && !route_.proxy->user.empty()) {
    standard_headers_.push_back(
        {"Proxy-Authorization", BasicAuthorization(route_.proxy->user, route_.proxy->password)});
  }
}

base::Result<Response> HttpClient::Send(Attempt& attempt, const Call& call) {
  const Request& request = attempt.request;
  auto head = FormatHead(attempt);
  if (!head) return head.error();
  std::string_view body = request.body;
  if (body.size() <= kMaxJoinedBodyBytes) *head += std::exchange(body, {});

  for (bool first = true;; first = false) {
    if (auto alive = call.Check(); !alive) return alive.error();
    std::unique_ptr<Stream> stream = first ? idle_.Take() : nullptr;
    const bool reused = stream != nullptr;
    if (!reused) {
      auto dialled = Dial(Call(call, kDialTimeout));
      if (!dialled) return dialled.error();
      stream = std::move(*dialled);
    }
    if (call.options().may_send && !call.options().may_send()) {
      return base::Error{base::ErrorKind::kWithheld, "the request was withheld"};
    }
    attempt.sent = true;
    ReplyReader reader(request.method, attempt.sink, attempt.wanted_headers);
    auto response = Exchange(*stream, *head, body, reader, call);
    if (response) {
      if (reader.reusable()) idle_.Keep(std::move(stream));
      return response;
    }
    const bool retryable = (request.method == "GET" || request.method == "HEAD") &&
                           (attempt.sink == nullptr || (reused && !reader.started()));
    if (!first || !retryable || response.error().kind != base::ErrorKind::kNetwork) {
      return During("request to " + route_.server.HostAndPort(), response.error());
    }
  }
}

base::Result<std::string> HttpClient::FormatHead(const Attempt& attempt) const {
  const Request& request = attempt.request;
  if (auto valid = CheckRequest(request); !valid) return valid.error();
  std::string head = request.method + " " + target_prefix_ + request.target + " HTTP/1.1\r\n";
  for (const Headers* const defaults : {&standard_headers_, &attempt.default_headers}) {
    for (const Header& header : *defaults) {
      if (FindHeader(request.headers, header.name)) continue;
      if (auto added = AppendHeader(head, header); !added) return added.error();
    }
  }
  for (const Header& header : request.headers) {
    if (auto added = AppendHeader(head, header); !added) return added.error();
  }
  if (!request.body.empty() || (request.method != "GET" && request.method != "HEAD")) {
    head.append("Content-Length: ").append(std::to_string(request.body.size())).append("\r\n");
  }
  head += "\r\n";
  return head;
}

base::Result<std::unique_ptr<Stream>> HttpClient::Dial(const Call& call) const {
  const Url& server = route_.server;
  auto stream = route_.proxy ? ConnectViaProxy(*route_.proxy, call)
                             : ConnectTcp(server.host, server.port, call);
  if (!stream && route_.proxy) return During("proxy " + route_.proxy->Origin(), stream.error());
  if (!stream || !server.secure()) return stream;
  const std::string& name = route_.tls_server_name.empty() ? server.host : route_.tls_server_name;
  stream = tls_->Secure(std::move(*stream), name, call);
  if (!stream) return During("TLS handshake with " + server.HostAndPort(), stream.error());
  return stream;
}

base::Result<std::unique_ptr<Stream>> HttpClient::ConnectViaProxy(const Url& proxy,
                                                                  const Call& call) const {
  auto stream = ConnectTcp(proxy.host, proxy.port, call);
  if (stream && proxy.secure()) stream = tls_->Secure(std::move(*stream), proxy.host, call);
  if (!stream || forwarded_) return stream;
  if (auto open = OpenTunnel(**stream, proxy, route_.server, call); !open) return open.error();
  return stream;
}

}  // namespace davit::net
