// The objects that the bundled plugins act on, as the real controllers write them.
#pragma once

#include <stdexcept>
#include <string>

#include "davit/json.h"
#include "davit/testing/api_client.h"
#include "davit/testing/eventually.h"
#include "davit/testing/scratch.h"
#include "tests/support/ucloud_stand_in.h"

namespace davit::test {

inline constexpr const char* kClaimVersion = "vpc.uk8s.ucloud.cn/v1beta1";
inline constexpr const char* kVipFinalizer = "davit.dev/vip-release";
inline constexpr const char* kAgentFinalizer = "cni-vpc-ipamd";
inline constexpr const char* kStaticIpAnnotation =
    "network.beta.kubernetes.io/ucloud-statefulset-static-ip";

inline const testing::Ref kClaims(kClaimVersion, "VpcIpClaim");
inline const testing::Ref kOperatorResources("imageregistry.operator.openshift.io/v1", "Config");

// Installs both CRDs that the chart offers, unless they exist, and waits until they are served.
inline void InstallPluginCrds(testing::ApiClient& client, const std::string& source_dir) {
  for (const char* file : {"vpcipclaims.yaml", "imageregistry-configs.yaml"}) {
    const testing::HttpReply reply =
        client.Send("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
                    testing::ReadFile(source_dir + "/deploy/helm/davit/files/crds/" + file),
                    "application/yaml");
    if (reply.status != 201 && reply.status != 409) throw std::runtime_error(reply.body);
  }
  const bool served = testing::Eventually([&] {
    client.List(kClaims);
    client.List(kOperatorResources);
    return true;
  });
  if (!served) throw std::runtime_error("the plugins' CRDs are not served");
}

inline Json NewClaim(const std::string& name_space, const std::string& name,
                     const UcloudStandIn::Address& address) {
  return testing::Ref(kClaimVersion, "VpcIpClaim", name_space, name)
      .With({{"spec",
              {{"ip", address.ip}, {"subnetId", address.subnet_id}, {"vpcId", address.vpc_id}}},
             {"status", {{"mac", address.mac}, {"zone", address.zone}}}});
}

// A StatefulSet's Pod. The server drops a new Pod's status, so StartPod writes it afterwards.
inline Json NewStatefulPod(const std::string& name_space, const std::string& name) {
  const Json owner = {
      {"apiVersion", "apps/v1"}, {"kind", "StatefulSet"}, {"name", "web"}, {"uid", "web-uid"}};
  return testing::Ref("v1", "Pod", name_space, name)
      .With({{"metadata",
              {{"annotations", {{kStaticIpAnnotation, "true"}}},
               {"ownerReferences", Json::Array({owner})}}},
             {"spec", {{"containers", Json::Array({{{"name", "main"}, {"image", "main"}}})}}},
             {"status", {{"phase", "Running"}}}});
}

inline Json StartPod(testing::ApiClient& client, const Json& pod, const std::string& ip) {
  const Json status = {
      {"phase", "Running"}, {"podIP", ip}, {"podIPs", Json::Array({{{"ip", ip}}})}};
  return client.Patch(client.Create(pod), {{"status", status}}, "status");
}

inline Json NewStatefulSet(const std::string& name_space, const std::string& name, int replicas) {
  const Json labels = {{"app", name}};
  const Json pod = {
      {"metadata", {{"labels", labels}, {"annotations", {{kStaticIpAnnotation, "True"}}}}},
      {"spec", NewStatefulPod(name_space, name)["spec"]}};
  return testing::Ref("apps/v1", "StatefulSet", name_space, name)
      .With(
          {{"spec",
            {{"replicas", replicas}, {"selector", {{"matchLabels", labels}}}, {"template", pod}}}});
}

inline Json NewOperatorResource(const std::string& name = "cluster") {
  return testing::Ref(kOperatorResources.api_version, "Config", "", name)
      .With({{"spec", {{"replicas", 1}}}});
}

// Null if there is none.
inline Json ConditionOf(const Json& object, const std::string& type) {
  for (const Json& condition : object.At("status.conditions").items()) {
    if (condition["type"] == type) return condition;
  }
  return nullptr;
}

}  // namespace davit::test
