#include "host/cli/fetch_status.h"

#include <fmt/core.h>

#include "host/base/text.h"
#include "host/json/json_view.h"
#include "host/net/web_client.h"

namespace davit::cli {
namespace {

// Also accepts a URL, or an address without a host, such as ":8080".
std::string StatusUrl(std::string address) {
  if (address.starts_with(':')) address.insert(0, "127.0.0.1");
  if (address.find("://") == std::string::npos) address.insert(0, "http://");
  if (address.ends_with('/')) address.pop_back();
  return address.ends_with("/status") ? address : address + "/status";
}

net::Response Fetch(const std::string& address) {
  auto reply = net::NewWebClient()->Send(StatusUrl(address), {},
                                         {.timeout = std::chrono::seconds(10)}, /*tls=*/{});
  if (reply) return std::move(*reply);
  const std::string cause = base::Printable(reply.error().message);
  if (reply.error().kind == base::ErrorKind::kInvalid) {
    throw base::InvalidInput(
        fmt::format("--address: expected HOST:PORT, found {}: {}", base::Quote(address), cause));
  }
  throw base::StatusError(
      base::ErrorKind::kFailed,
      fmt::format(
          "no host answers at {}: {}. --address takes the host's server.address. For a Pod, "
          "use `kubectl exec` or `kubectl port-forward`.",
          base::Printable(address), cause));
}

}  // namespace

std::string FetchStatus(const std::string& address) {
  const net::Response reply = Fetch(address);
  const auto status = json::JsonView::Parse(reply.body);
  if (!reply.ok() || !status || !(*status)["plugins"].is_array() || !(*status)["leader"].exists()) {
    throw base::StatusError(
        base::ErrorKind::kFailed,
        fmt::format("what answers at {} is not Davit: HTTP {}, {}", base::Printable(address),
                    reply.status, base::Quote(reply.body)));
  }
  return std::string(status->text());
}

}  // namespace davit::cli
