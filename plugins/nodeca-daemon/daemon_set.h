// The DaemonSet as it should be.
#pragma once

#include <algorithm>
#include <string>

#include "davit/json.h"
#include "davit/resource.h"
#include "node_script.h"
#include "plugins/nodeca-daemon/settings.h"

namespace nodeca {

inline constexpr const char* kName = "node-ca";

inline davit::Json WantedPodSpec(const Settings& settings) {
  using davit::Json;
  constexpr const char* kSource = "/tmp/serviceca";
  constexpr const char* kTarget = "/etc/docker/certs.d";
  const Json container = {
      {"name", kName},
      {"image", settings.image},
      {"command", Json::Array({"/bin/sh", "-c", kNodeScript, kName, kSource, kTarget, "60"})},
      {"resources", {{"requests", {{"cpu", "10m"}, {"memory", "10Mi"}}}}},
      {"terminationMessagePolicy", "FallbackToLogsOnError"},
      {"securityContext",
       {{"privileged", true},
        {"readOnlyRootFilesystem", true},
        {"runAsUser", settings.run_as_user},
        {"runAsGroup", 0}}},
      {"volumeMounts", Json::Array({{{"name", "serviceca"}, {"mountPath", kSource}},
                                    {{"name", "host"}, {"mountPath", kTarget}}})}};
  return {{"nodeSelector", {{"kubernetes.io/os", "linux"}}},
          {"tolerations", Json::Array({{{"operator", "Exists"}}})},
          {"priorityClassName", "system-cluster-critical"},
          {"hostNetwork", true},
          {"serviceAccountName", kName},
          {"containers", Json::Array({container})},
          {"volumes", Json::Array({{{"name", "serviceca"},
                                    {"configMap", {{"name", "image-registry-certificates"}}}},
                                   {{"name", "host"}, {"hostPath", {{"path", kTarget}}}}})}};
}

inline davit::Json WantedDaemonSet(const Settings& settings) {
  const davit::Json labels = {{"name", kName}};
  const davit::Json annotations = {
      {"target.workload.openshift.io/management", R"({"effect": "PreferredDuringScheduling"})"},
      {"openshift.io/required-scc", "privileged"}};
  const davit::Json spec = {
      {"selector", {{"matchLabels", labels}}},
      {"updateStrategy",
       {{"type", "RollingUpdate"}, {"rollingUpdate", {{"maxUnavailable", "10%"}}}}},
      {"template",
       {{"metadata", {{"labels", labels}, {"annotations", annotations}}},
        {"spec", WantedPodSpec(settings)}}}};
  return davit::NewObject(davit::kDaemonSets, {settings.ns, kName}, {{"spec", spec}});
}

// If someone changed a volume's source, an apply would leave it with two, which the server refuses.
// Returns a JSON patch that restores such volumes; it is empty if there are none.
inline davit::Json VolumeRepairs(const davit::Json& actual, const davit::Json& wanted) {
  davit::Json patch = davit::Json::Array();
  const davit::Json& volumes = actual.At("spec.template.spec.volumes");
  for (const davit::Json& ours : wanted.At("spec.template.spec.volumes").items()) {
    for (size_t i = 0; i < volumes.size(); ++i) {
      const auto present = [&](const auto& member) { return volumes[i].Has(member.first); };
      if (volumes[i]["name"] != ours["name"] || std::ranges::all_of(ours.members(), present)) {
        continue;
      }
      const std::string path = "/spec/template/spec/volumes/" + std::to_string(i);
      patch.Append({{"op", "test"}, {"path", path + "/name"}, {"value", ours["name"]}});
      patch.Append({{"op", "replace"}, {"path", path}, {"value", ours}});
    }
  }
  return patch;
}

}  // namespace nodeca
