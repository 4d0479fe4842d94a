#pragma once

#include <string>
#include <vector>

#include "davit/json.h"
#include "davit/testing/control_plane.h"
#include "davit/testing/process.h"

namespace davit::test {

inline const std::string kDeployDir = DAVIT_SOURCE_DIR "/deploy";
inline const std::string kChart = kDeployDir + "/helm/davit";

// The command's standard output. Throws if it fails.
std::string OutputOf(const std::vector<std::string>& command,
                     const testing::ProcessOptions& options = {});

// Each document that is not empty.
std::vector<Json> ParseYaml(const std::string& text);

// The host's config in the chart's ConfigMap.
Json ConfigIn(const Json& config_map);

// The config entry of a lease-labeler for the Leases of one namespace, whose label is named after
// it.
Json LabelerFor(const std::string& name_space);
// Makes a Node and a Lease that it holds, and waits for that labeler to do its job.
[[nodiscard]] bool LabelsAHolder(testing::ApiClient& client, const std::string& name_space);

// Writes what the kubelet mounts into `folder`, and returns the variables that it sets.
testing::Environment AsInCluster(const testing::ControlPlane& cluster, const testing::User& user,
                                 const std::string& name_space, const std::string& folder);

}  // namespace davit::test
