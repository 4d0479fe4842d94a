#include "sdk/testkit/memory_resources.h"

#include <fmt/core.h>

#include <algorithm>

#include "host/base/text.h"
#include "sdk/testkit/crd_schema.h"

namespace davit::testing {

std::string FullName(const std::string& group, const std::string& plural) {
  return group.empty() ? plural : plural + "." + group;
}

MemoryResources::MemoryResources()
    : resources_{kConfigMaps, kNamespaces,  kNodes,           kPersistentVolumeClaims,
                 kPods,       kSecrets,     kServiceAccounts, kServices,
                 kDaemonSets, kDeployments, kReplicaSets,     kStatefulSets,
                 kJobs,       kLeases} {}

void MemoryResources::Add(const Resource& resource) {
  const auto same = [&](const Resource& known) {
    return known.api_version() == resource.api_version() && known.plural == resource.plural;
  };
  if (std::ranges::none_of(resources_, same)) resources_.push_back(resource);
}

void MemoryResources::InstallCrd(const Json& definition) {
  const Json& spec = definition["spec"];
  crd_versions_[definition["metadata"]["name"].AsString()] = spec["versions"];
  for (const Json& version : spec["versions"].items()) {
    if (!version["served"].AsBool()) continue;
    Add({spec["group"].AsString(), version["name"].AsString(), spec["names"]["plural"].AsString(),
         spec["names"]["kind"].AsString(),
         spec["scope"] == "Cluster" ? Scope::kCluster : Scope::kNamespaced});
  }
}

Json MemoryResources::Discover(const std::string& group, const std::string& version) const {
  Json document;
  for (const Resource& resource : resources_) {
    if (resource.group != group) continue;
    if (version.empty()) document.Edit("versions").Append({{"version", resource.version}});
    if (version != resource.version) continue;
    document.Edit("resources")
        .Append({{"name", resource.plural},
                 {"kind", resource.kind},
                 {"namespaced", resource.scope == Scope::kNamespaced}});
  }
  if (document.IsNull()) throw NotFound("the server could not find the requested resource");
  return document;
}

bool MemoryResources::SeparatesStatus(const std::string& resource, const Json& object) const {
  return VersionOf(resource, object)["subresources"].Has("status");
}

std::vector<std::string> MemoryResources::UnknownFields(const std::string& resource,
                                                        Json object) const {
  const Json schema = VersionOf(resource, object)["schema"]["openAPIV3Schema"];
  return schema.IsNull() ? std::vector<std::string>() : Prune(object, schema);
}

void MemoryResources::Admit(const std::string& resource, Json& object) const {
  const Json schema = VersionOf(resource, object)["schema"]["openAPIV3Schema"];
  if (schema.IsNull()) return;
  Prune(object, schema);
  ApplyDefaults(object, schema);
  const std::vector<StatusCause> causes = Validate(object, schema);
  if (causes.empty()) return;
  std::vector<std::string> problems;
  problems.reserve(causes.size());
  for (const StatusCause& cause : causes) problems.push_back(cause.field + ": " + cause.message);
  throw Invalid(fmt::format(R"({} "{}" is invalid: {})", object["kind"].AsString(),
                            Key::Of(object).name, base::Join(problems)),
                422, {"Invalid", causes});
}

Json MemoryResources::VersionOf(const std::string& resource, const Json& object) const {
  const auto versions = crd_versions_.find(resource);
  if (versions == crd_versions_.end()) return {};
  const std::string name = Key::Parse(object["apiVersion"].AsString()).name;
  for (const Json& version : versions->second.items()) {
    if (version["name"] == name) return version;
  }
  throw NotFound(fmt::format(R"(the CRD of {} has no version "{}")", resource, name));
}

}  // namespace davit::testing
