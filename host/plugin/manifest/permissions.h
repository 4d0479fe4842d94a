#pragma once

#include <compare>
#include <map>
#include <set>
#include <string>

#include "host/plugin/manifest/manifest.h"

namespace davit::plugin {

// One RBAC verb on one resource. It describes both a granted permission and a required one.
struct ResourceAttributes {
  std::string name_space;  // Empty: all, or a cluster-scoped resource.
  std::string group;
  std::string resource;
  std::string subresource;
  std::string name;  // Empty: all.
  std::string verb;

  // For example: patch daemonsets.apps/status "node-ca" in namespace "a"
  std::string ToString(const std::string& service_account = {}) const;

  auto operator<=>(const ResourceAttributes&) const = default;
};

// All that a plugin may do, with nothing that another entry covers. The gate, `davit rbac` and the
// access check at start all use this.
std::set<ResourceAttributes> AccessOf(const Manifest& manifest);
std::set<ResourceAttributes> AccessOf(const WatchSpec& watch);

// Permissions by ServiceAccount. The empty name is the host's own.
using AccessByAccount = std::map<std::string, std::set<ResourceAttributes>>;

// A plugin with a ServiceAccount needs its permissions there. The host then needs those of the
// watches, and the right to impersonate that account.
AccessByAccount AccessOf(const Manifest& manifest, const std::string& service_account,
                         const std::string& host_namespace);
ResourceAttributes ImpersonationOf(const std::string& service_account,
                                   const std::string& name_space);

// Leaves out each entry that another covers.
std::set<ResourceAttributes> Minimal(const std::set<ResourceAttributes>& all);
bool Allows(const std::set<ResourceAttributes>& granted, const ResourceAttributes& needed);

}  // namespace davit::plugin
