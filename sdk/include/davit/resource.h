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
  Key(std::string in, std::string named);
  Key(std::string named);
  Key(const char* named) : name(named) {}

  // Reads what ToString writes.
  static Key Parse(std::string_view text);
  static Key Of(const Json& object);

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

  [[nodiscard]] std::string api_version() const;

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
Resource AllResourcesOf(std::string group);

// The start of an object to create or apply: apiVersion, kind, namespace and name, plus `rest`.
Json NewObject(const Resource& resource, const Key& key, Json rest = {});

inline Path LabelPath(std::string_view key) { return {"metadata", "labels", key}; }
inline Path AnnotationPath(std::string_view key) { return {"metadata", "annotations", key}; }

}  // namespace davit

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/resource.h"
#endif
