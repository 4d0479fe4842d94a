#pragma once

#include <set>
#include <string>
#include <vector>

#include "host/plugin/manifest/permissions.h"

namespace davit::cli {

// One rule of a Role, or of a ClusterRole if the namespace is empty.
struct Rule {
  std::string name_space;
  std::string group;
  std::string resource;  // With "/subresource".
  std::string name;      // Empty: all.
  std::vector<std::string> verbs;
};

// Merges the verbs for the same resource and name. Sorted by namespace, cluster-wide rules first.
std::vector<Rule> RulesOf(const std::set<plugin::ResourceAttributes>& accesses);

}  // namespace davit::cli
