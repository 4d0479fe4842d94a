#pragma once

#include <filesystem>

#include "host/kube/kubeconfig.h"
#include "host/yaml/yaml.h"

namespace davit::kube {

// The body of one cluster, user or context of a kubeconfig.
struct KubeconfigEntry {
  yaml::YamlNode node;
  std::filesystem::path folder;  // Of its file: relative paths start here.
};

// Each adds one entry to `config`; call ReadCluster first. Both throw base::StatusError.
void ReadCluster(const KubeconfigEntry& cluster, RestConfig& config);
void ReadUser(const KubeconfigEntry& user, const KubeconfigEntry& cluster, RestConfig& config);

}  // namespace davit::kube
