#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "davit/json.h"

namespace davit {

// Names an object: {"namespace", "name"}, or just "name" if it is cluster-scoped.
struct Key {
  Key() = default;
  Key(std::string in, std::string named) : ns(std::move(in)), name(std::move(named)) {}
  Key(std::string named) : name(std::move(named)) {}
  Key(const char* named) : name(named) {}

  // Reads what ToString writes.
  static Key Parse(std::string_view text) {
    const size_t slash = text.find('/');
    if (slash == std::string_view::npos) return std::string(text);
    return {std::string(text.substr(0, slash)), std::string(text.substr(slash + 1))};
  }
  static Key Of(const Json& object) {
    return {object["metadata"]["namespace"].AsString(), object["metadata"]["name"].AsString()};
  }

  [[nodiscard]] std::string ToString() const { return ns.empty() ? name : ns + "/" + name; }
  auto operator<=>(const Key&) const = default;

  std::string ns;
  std::string name;
};

enum class Scope { kNamespaced, kCluster };

// A type of object. Any built-in or custom one will do; the host finds it by discovery.
struct Resource {
  std::string group;  // "" for the core group.
  std::string version;
  std::string plural;
  std::string kind;
  Scope scope = Scope::kNamespaced;

  [[nodiscard]] std::string api_version() const {
    return group.empty() ? version : group + "/" + version;
  }

  bool operator==(const Resource&) const = default;
};

// A Resource that is known when compiling:
//   constexpr davit::ConstResource kWidgets{"example.com", "v1", "widgets", "Widget"};
struct ConstResource {
  const char* group = "";
  const char* version = "";
  const char* plural = "";
  const char* kind = "";
  Scope scope = Scope::kNamespaced;

  [[gnu::noinline]] operator Resource() const { return {group, version, plural, kind, scope}; }
};

inline constexpr ConstResource kConfigMaps{"", "v1", "configmaps", "ConfigMap"};
inline constexpr ConstResource kNamespaces{"", "v1", "namespaces", "Namespace", Scope::kCluster};
inline constexpr ConstResource kNodes{"", "v1", "nodes", "Node", Scope::kCluster};
inline constexpr ConstResource kPersistentVolumeClaims{"", "v1", "persistentvolumeclaims",
                                                       "PersistentVolumeClaim"};
inline constexpr ConstResource kPods{"", "v1", "pods", "Pod"};
inline constexpr ConstResource kSecrets{"", "v1", "secrets", "Secret"};
inline constexpr ConstResource kServiceAccounts{"", "v1", "serviceaccounts", "ServiceAccount"};
inline constexpr ConstResource kServices{"", "v1", "services", "Service"};
inline constexpr ConstResource kDaemonSets{"apps", "v1", "daemonsets", "DaemonSet"};
inline constexpr ConstResource kDeployments{"apps", "v1", "deployments", "Deployment"};
inline constexpr ConstResource kReplicaSets{"apps", "v1", "replicasets", "ReplicaSet"};
inline constexpr ConstResource kStatefulSets{"apps", "v1", "statefulsets", "StatefulSet"};
inline constexpr ConstResource kJobs{"batch", "v1", "jobs", "Job"};
inline constexpr ConstResource kLeases{"coordination.k8s.io", "v1", "leases", "Lease"};

// For Setup::Allow: every resource of `group`, or with "*" of every group.
inline Resource AllResourcesOf(std::string group) { return {std::move(group), "", "*", ""}; }

// The start of an object to create or apply: apiVersion, kind, namespace and name, plus `rest`.
inline Json NewObject(const Resource& resource, const Key& key, Json rest = {}) {
  rest.Edit("apiVersion") = resource.api_version();
  rest.Edit("kind") = resource.kind;
  if (!key.ns.empty()) rest.Edit("metadata").Edit("namespace") = key.ns;
  if (!key.name.empty()) rest.Edit("metadata").Edit("name") = key.name;
  return rest;
}

inline Path LabelPath(std::string_view key) { return {"metadata", "labels", key}; }
inline Path AnnotationPath(std::string_view key) { return {"metadata", "annotations", key}; }

}  // namespace davit
