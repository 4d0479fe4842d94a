#include "host/kube/discovery.h"

#include <vector>

namespace davit::kube {
namespace {

base::Error NotServed(std::string message) {
  return {.message = std::move(message), .code = 404, .reason = "NotFound"};
}

base::Result<std::string> GetDocument(const Get& get, const GroupVersionResource& resource) {
  auto response = get(Target::GroupVersion(resource).str());
  if (!response || !response->ok()) return ErrorOf(response);
  if (const auto parsed = json::JsonView::Parse(response->body); !parsed) return parsed.error();
  return std::move(response->body);
}

base::Result<ResourceInfo> FindInVersion(const Get& get, const GroupVersionResource& wanted,
                                         const std::string& kind) {
  const auto document = GetDocument(get, wanted);
  if (!document) return document.error();
  for (const json::JsonView entry : json::JsonView::Trusted(*document)["resources"].Elements()) {
    const std::string plural = entry["name"].String();
    if (plural.find('/') != std::string::npos)
      continue;  // A subresource repeats its parent's kind.
    if (kind.empty() ? plural != wanted.plural : !entry["kind"].IsString(kind)) continue;
    bool watchable = entry["verbs"].Elements().empty();
    for (const json::JsonView verb : entry["verbs"].Elements()) {
      watchable = watchable || verb.IsString("watch");
    }
    return ResourceInfo{{wanted.group, wanted.version, plural},
                        entry["kind"].String(),
                        entry["namespaced"].IsTrue(),
                        watchable};
  }
  return NotServed("no such resource");
}

// The server lists them in its order of preference.
base::Result<std::vector<std::string>> VersionsOf(const Get& get,
                                                  const GroupVersionResource& wanted) {
  if (!wanted.version.empty()) return std::vector{wanted.version};
  const auto document = GetDocument(get, wanted);
  if (!document) return document.error();
  std::vector<std::string> versions;
  for (const json::JsonView entry : json::JsonView::Trusted(*document)["versions"].Elements()) {
    // The core group lists them as strings.
    versions.push_back((entry.is_string() ? entry : entry["version"]).String());
  }
  return versions;
}

}  // namespace

base::Result<ResourceInfo> Discover(Api& api, const GroupVersionResource& resource,
                                    const std::stop_token& cancel) {
  const auto get = [&](const std::string& target) {
    return api.Send({.target = target}, {.timeout = kLongestServerWait, .cancel = cancel});
  };
  return FindInVersion(get, resource, "");
}

base::Result<ResourceInfo> FindResource(const Get& get, GroupVersionResource wanted,
                                        const std::string& kind) {
  const base::Error not_served = NotServed(
      "the server does not serve " + (kind.empty() ? wanted.plural : kind) + " in " +
      (wanted.version.empty() ? "the group \"" + wanted.group + "\"" : wanted.ApiVersion()));
  const auto versions = VersionsOf(get, wanted);
  if (!versions) return versions.error().code == 404 ? not_served : versions.error();
  for (const std::string& version : *versions) {
    wanted.version = version;
    auto found = FindInVersion(get, wanted, kind);
    if (found || found.error().code != 404) return found;
  }
  return not_served;
}

}  // namespace davit::kube
