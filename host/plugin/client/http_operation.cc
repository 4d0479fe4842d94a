#include "host/plugin/client/http_operation.h"

#include <map>

#include "davit/text.h"
#include "host/base/encoding.h"
#include "host/base/text.h"
#include "host/base/utf8.h"
#include "host/json/json_writer.h"

namespace davit::plugin {
namespace {

net::Request ReadRequest(const Payload& request) {
  net::Request out{.method = request.RequiredText("method"), .body = request.Text("body")};
  if (request.Has("bodyBase64")) {
    auto bytes = base::Base64Decode(request.Text("bodyBase64"));
    if (!bytes) request.Fail("bodyBase64", "is not base64");
    out.body = std::move(*bytes);
  }
  for (const auto& [name, value] : request.Typed("headers", json::JsonType::kObject).Members()) {
    if (!value.is_string()) request.Fail("headers", "must hold strings");
    out.headers.push_back({name.String(), value.String()});
  }
  return out;
}

std::string Describe(const net::Response& response) {
  std::map<std::string, std::string> headers;
  for (const net::Header& header : response.headers) {
    std::string& joined = headers[base::AsciiLower(header.name)];
    joined.append(joined.empty() ? "" : ", ").append(header.value);
  }
  json::JsonWriter json;
  json.BeginObject().Member("status", response.status).Key("headers").BeginObject();
  for (const auto& [name, value] : headers) json.Member(name, value);
  json.EndObject();
  if (base::IsUtf8(response.body)) {
    json.Member("body", response.body);
  } else {
    json.Member("bodyBase64", Base64Encode(response.body));
  }
  return json.EndObject().Take();
}

}  // namespace

std::string SendHttp(Gate& gate, const CallContext& caller, const Payload& request) {
  const std::string url = request.RequiredText("url");
  const auto timeout = request.Milliseconds("timeoutMs").value_or(std::chrono::seconds(30));
  const net::TlsSettings tls{request.Text("ca"), request.Text("clientCertificate"),
                             request.Text("clientKey")};
  return Describe(gate.CallWeb(caller, url, ReadRequest(request), timeout, tls));
}

}  // namespace davit::plugin
