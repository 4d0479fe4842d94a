#include "host/oci/repository.h"

#include <fmt/core.h>

#include <algorithm>

#include "host/base/encoding.h"
#include "host/base/text.h"
#include "host/json/json_view.h"
#include "host/os/files.h"

namespace davit::oci {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMaxManifestBytes = size_t{4} << 20U;
constexpr int kMostRedirects = 5;

[[noreturn]] void Fail(const std::string& message) {
  throw base::StatusError(base::ErrorKind::kNetwork, message);
}

// Loopback and link-local addresses, where a Pod's neighbours and a cloud's metadata answer.
bool IsLocal(const std::string& host) {
  const auto address = net::ParseIpAddress(host);
  if (!address) return host == "localhost";
  std::string_view bytes = *address;
  using namespace std::string_view_literals;
  if (bytes.starts_with("\0\0\0\0\0\0\0\0\0\0\xff\xff"sv)) bytes.remove_prefix(12);
  if (bytes.size() == 4) return bytes[0] == 127 || bytes[0] == 0 || bytes.starts_with("\xa9\xfe");
  return bytes.starts_with("\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"sv) || bytes.starts_with("\xfe\x80");
}

std::string Describe(const net::Response& response) {
  std::string text = fmt::format("HTTP {}", response.status);
  const auto body = json::JsonView::Parse(response.body);
  if (!body) return text;
  for (const json::JsonView error : (*body)["errors"].Elements()) {
    return text + ", " + base::Quote(error["message"].String());
  }
  return text;
}

}  // namespace

Repository::Repository(Registries registries, Reference reference, std::stop_token cancel)
    : registries_(std::move(registries)),
      reference_(std::move(reference)),
      cancel_(std::move(cancel)),
      registry_(*net::Url::Parse((EntryFor(reference_.host).plain_http ? "http://" : "https://") +
                                 reference_.host)) {}

std::string Repository::Manifest(const std::string& sha256) {
  return Fetch("manifest", sha256, kMaxManifestBytes);
}

std::string Repository::Blob(const std::string& sha256, size_t size) {
  // An error's body may be longer than a small blob.
  return Fetch("blob", sha256, std::max(size, kMaxManifestBytes));
}

std::string Repository::Fetch(const std::string& what, const std::string& sha256,
                              size_t max_bytes) {
  const std::string url = fmt::format("{}/v2/{}/{}s/sha256:{}", registry_.Origin(),
                                      reference_.repository, what, sha256);
  net::Response response = GetFollowingRedirects(url, max_bytes);
  if (!response.ok()) {
    const bool denied = response.status == 401 || response.status == 403;
    Fail(fmt::format("the registry does not give its {}: {}{}", what, Describe(response),
                     denied ? LoginAdvice() : ""));
  }
  if (const std::string found = base::Sha256Hex(response.body); found != sha256) {
    Fail(fmt::format("the {} from the registry has the digest sha256:{}, and not sha256:{}", what,
                     found, sha256));
  }
  return std::move(response.body);
}

net::Response Repository::GetFollowingRedirects(std::string url, size_t max_bytes) {
  for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
    const net::Url place = ParseForeign(url);
    // Only the registry itself gets credentials, or may ask for them.
    const bool at_registry = place.Origin() == registry_.Origin();
    net::Response response = Get(place, at_registry ? authorization_ : "", max_bytes);
    if (at_registry && response.status == 401) {
      authorization_ = LogIn(
          Challenge::Parse(net::FindHeader(response.headers, "WWW-Authenticate").value_or("")));
      if (!authorization_.empty()) response = Get(place, authorization_, max_bytes);
    }
    const auto location = net::FindHeader(response.headers, "Location");
    if (response.status / 100 != 3 || !location) return response;
    const char* const scheme = place.secure() ? "https:" : "http:";
    url = location->starts_with("//") ? scheme : location->starts_with('/') ? place.Origin() : "";
    url += *location;
  }
  Fail(fmt::format("the registry redirects more than {} times", kMostRedirects));
}

net::Response Repository::Get(const net::Url& url, const std::string& authorization,
                              size_t max_bytes) {
  net::Request request{
      .headers = {{"Accept",
                   "application/vnd.oci.image.index.v1+json, "
                   "application/vnd.oci.image.manifest.v1+json, application/json"}}};
  if (!authorization.empty()) request.headers.push_back({"Authorization", authorization});
  std::string ca_file = EntryFor(url.Authority()).ca_file;
  // A token service often runs on another port of the registry's machine.
  if (ca_file.empty() && url.host == registry_.host) ca_file = EntryFor(reference_.host).ca_file;
  net::TlsSettings tls;
  if (url.secure() && !ca_file.empty()) {
    auto authorities = os::ReadFile(ca_file, size_t{4} << 20U);
    if (!authorities) Fail("caFile: " + ca_file + ": " + authorities.error().message);
    tls.authorities = std::move(*authorities);
  }
  auto response = web_->Send(
      url.Origin() + url.target, std::move(request),
      {.timeout = 10min, .idle_timeout = 30s, .cancel = cancel_, .max_reply_bytes = max_bytes},
      tls);
  if (!response) Fail(response.error().message);
  return std::move(*response);
}

std::string Repository::LogIn(const Challenge& challenge) {
  base::Result<std::string> login = std::string();
  if (!registries_.auth_file.empty()) login = FindLogin(registries_.auth_file, reference_.host);
  if (!login) throw base::StatusError(login.error());
  logged_in_ = !login->empty();
  if (challenge.scheme != "bearer") return *login;

  std::map<std::string, std::string> parameters = challenge.parameters;
  net::Url service = ParseForeign(parameters["realm"]);
  service.target += fmt::format(
      "{}service={}&scope={}", service.target.find('?') == std::string::npos ? '?' : '&',
      net::PercentEncode(parameters["service"]),
      net::PercentEncode("repository:" + reference_.repository + ":pull"));
  const net::Response response = Get(service, *login, kMaxManifestBytes);
  const auto body = json::JsonView::Parse(response.body);
  for (const char* member : {"token", "access_token"}) {
    const std::string token = response.ok() && body ? (*body)[member].String() : "";
    if (!token.empty()) return "Bearer " + token;
  }
  Fail(fmt::format("{} gives no token: {}{}", service.Origin(), Describe(response), LoginAdvice()));
}

std::string Repository::LoginAdvice() const {
  if (registries_.auth_file.empty()) return "; no login was sent, as registryAuthFile is not set";
  return logged_in_ ? "; check the entry for " + reference_.host + " in registryAuthFile"
                    : "; no login was sent, as registryAuthFile has none for " + reference_.host;
}

net::Url Repository::ParseForeign(const std::string& url) const {
  const auto place = net::Url::Parse(url);
  if (!place) Fail("the registry refers to a malformed URL: " + place.error().message);
  if (!place->secure() && registry_.secure()) {
    Fail("the registry refers to " + place->Origin() + ", which has no TLS");
  }
  if (IsLocal(place->host) && !IsLocal(registry_.host)) {
    Fail("the registry refers to " + place->Origin() + ", which is a local address");
  }
  return *place;
}

Registries::Entry Repository::EntryFor(const std::string& host) const {
  const auto found = std::ranges::find(registries_.entries, host, &Registries::Entry::host);
  return found == registries_.entries.end() ? Registries::Entry() : *found;
}

}  // namespace davit::oci
