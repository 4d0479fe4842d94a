#include "davit/testing/http.h"

#include "host/net/web_client.h"

namespace davit::testing {
namespace {

// A client for each call, so that no idle connection is left in the process under test.
HttpReply Call(const std::string& url, net::Request request) {
  auto response = net::NewWebClient()->Send(url, std::move(request), {}, /*tls=*/{});
  if (!response) return {.body = response.error().message};
  return {.status = response->status, .body = std::move(response->body)};
}

}  // namespace

HttpReply HttpGet(const std::string& url) { return Call(url, {}); }

HttpReply HttpPost(const std::string& url, const std::string& body) {
  return Call(url,
              {.method = "POST", .headers = {{"Content-Type", "application/json"}}, .body = body});
}

}  // namespace davit::testing
