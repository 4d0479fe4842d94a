#include "host/cli/fetch.h"

#include <fmt/core.h>

#include <iostream>

#include "host/base/text.h"
#include "host/cli/output.h"
#include "host/kube/credentials.h"
#include "host/net/web_client.h"
#include "host/os/files.h"

namespace davit::cli {
namespace {

// Also accepts a URL, or an address without a host, such as ":8080".
std::string OriginOf(const Endpoint& endpoint) {
  std::string address = endpoint.address;
  if (address.starts_with(':')) address.insert(0, "127.0.0.1");
  if (address.find("://") == std::string::npos) {
    address.insert(0, endpoint.ca_file.empty() ? "http://" : "https://");
  }
  if (address.ends_with('/')) address.pop_back();
  if (address.ends_with("/status")) address.erase(address.rfind('/'));
  return address;
}

std::string ReadOption(const char* option, const std::string& path) {
  auto text = os::ReadFile(path, size_t{4} << 20U);
  if (text && text->empty()) text = base::Invalid("the file is empty");
  if (!text)
    throw base::InvalidInput(fmt::format("{}: {}: {}", option, path, text.error().message));
  return std::move(*text);
}

net::Response Send(const Endpoint& endpoint, const std::string& target) {
  net::Request request;
  if (!endpoint.token_file.empty()) {
    const auto header = kube::BearerAuthorization(ReadOption("--token-file", endpoint.token_file));
    if (!header) throw base::InvalidInput("--token-file: " + header.error().message);
    request.headers.push_back({"Authorization", *header});
  }
  net::TlsSettings tls;
  if (!endpoint.ca_file.empty()) {
    tls.authorities = ReadOption("--ca-file", endpoint.ca_file);
    if (const auto usable = net::TlsContext::Create(tls); !usable) {
      throw base::InvalidInput("--ca-file: " + usable.error().message);
    }
  }
  auto reply = net::NewWebClient()->Send(OriginOf(endpoint) + target, std::move(request),
                                         {.timeout = std::chrono::seconds(10)}, tls);
  if (reply) return std::move(*reply);
  const std::string cause = base::Printable(reply.error().message);
  if (reply.error().kind == base::ErrorKind::kInvalid) {
    throw base::InvalidInput(fmt::format("--address: expected HOST:PORT, found {}: {}",
                                         base::Quote(endpoint.address), cause));
  }
  throw base::StatusError(
      base::ErrorKind::kFailed,
      fmt::format(
          "no host answers at {}: {}. --address takes the host's server.address{}. For a Pod, "
          "use `kubectl exec` or `kubectl port-forward`.",
          base::Printable(endpoint.address), cause,
          endpoint.ca_file.empty()
              ? ", and server.tls needs --ca-file"
              : ", under a name in its certificate, and --ca-file the CA of that"));
}

// How to run `command` on the host that has the identity `holder`.
std::string HowToAsk(json::JsonView election, const std::string& holder,
                     const std::string& command) {
  const std::string lease = election["lease"].String();
  return fmt::format(
      "give its --address or, in a cluster, run:\n  kubectl -n {} exec {} -- davit {}\n\n",
      base::Printable(lease.substr(0, lease.find('/'))),
      base::Printable(holder.substr(0, holder.rfind('_'))), base::Printable(command));
}

std::string StandbyNotice(json::JsonView reply, const std::string& command) {
  const json::JsonView election = reply["election"];
  if (const json::JsonView shard = reply["shard"]; shard.exists()) {
    const std::string holder = shard["holder"].String();
    if (shard["held"].IsTrue()) return "";
    if (holder.empty() || election["identity"].IsString(holder)) {
      return "No host is known to work on this key's shard.\n\n";
    }
    return "Another host holds this key's shard. To ask it, " + HowToAsk(election, holder, command);
  }
  if (reply["leader"].IsTrue() || !election["enabled"].IsTrue()) return "";
  for (const json::JsonView plugin : reply["plugins"].Elements()) {
    if (plugin["shards"].exists()) return "";  // Its table of shards says who works.
  }
  const std::string notice = "This host is a standby, and only the leader reconciles. ";
  const std::string holder = election["holder"].String();
  if (holder.empty() || election["identity"].IsString(holder))
    return notice + "No leader is known.\n\n";
  return notice + "To ask the leader, " + HowToAsk(election, holder, command);
}

}  // namespace

std::string Fetch(const Endpoint& endpoint, const std::string& target) {
  const net::Response reply = Send(endpoint, target);
  const auto json = json::JsonView::Parse(reply.body);
  if (reply.ok() && json && (*json)["leader"].exists() &&
      (*json)[target == "/status" ? "plugins" : "history"].is_array()) {
    return std::string(json->text());
  }
  const std::string line = reply.body.substr(0, std::min<size_t>(reply.body.find('\n'), 2000));
  if (target != "/status" && (reply.status == 400 || reply.status == 404))
    throw base::InvalidInput(line);
  if (reply.status == 401 || reply.status == 403 ||
      (reply.status == 503 && !endpoint.token_file.empty())) {
    throw base::StatusError(
        base::ErrorKind::kFailed,
        fmt::format("the host refuses with HTTP {}: {}{}", reply.status, line,
                    endpoint.token_file.empty() ? "; give one with --token-file" : ""));
  }
  throw base::StatusError(
      base::ErrorKind::kFailed,
      fmt::format("what answers at {} is not Davit: HTTP {}, {}", base::Printable(endpoint.address),
                  reply.status, base::Quote(reply.body)));
}

void PrintReply(const Endpoint& endpoint, json::JsonView reply, bool as_json,
                const std::string& text, const std::string& command) {
  const bool is_protected = !endpoint.ca_file.empty() || !endpoint.token_file.empty();
  const std::string notice =
      StandbyNotice(reply, command + (is_protected ? " --ca-file FILE --token-file FILE" : ""));
  if (as_json) std::cerr << notice;
  Print(as_json ? PrintableJson(reply) + "\n" : notice + text);
}

}  // namespace davit::cli
