#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <string>
#include <vector>

#include "davit/testing/cluster_test.h"
#include "tests/support/plugin_objects.h"

namespace davit::test {

using testing::Eventually;
using testing::HostProcess;
using testing::Ref;

// The parameter is the plugins' isolation.
class BundledPluginTest : public testing::ClusterTest,
                          public ::testing::WithParamInterface<const char*> {
 protected:
  // The plugins would act on what earlier tests left.
  BundledPluginTest() {
    InstallPluginCrds(client(), DAVIT_SOURCE_DIR);
    for (const Json& claim : client().List(kClaims)) {
      SetFinalizers(claim, Json::Array());
      client().Delete(claim);
    }
    for (const Json& pod : client().List({"v1", "Pod"})) client().Delete(pod);
    client().DeleteAll(kOperatorResources);
  }

  static Json Entry(const std::string& name, const Json& settings) {
    return {{"name", name}, {"isolation", GetParam()}, {"config", settings}};
  }

  static void SetFinalizers(const Ref& object, const Json& finalizers) {
    client().Patch(object, {{"metadata", {{"finalizers", finalizers}}}});
  }

  bool EventAppears(const std::string& type, const std::string& reason,
                    const std::string& text = {}) const {
    return Eventually([&] {
      return std::ranges::any_of(client().List({"v1", "Event", ns()}), [&](const Json& event) {
        return event["type"] == type && event["reason"] == reason &&
               event["message"].AsString().find(text) != std::string::npos;
      });
    });
  }

  // But for those of the election, the check of permissions and Events.
  std::vector<std::string> WritesOf(const HostProcess& host) const {
    std::vector<std::string> writes;
    for (const testing::AuditedRequest& request : RequestsOf(host)) {
      if (request.is_write() && request.resource != "leases" && request.resource != "events" &&
          !request.resource.starts_with("selfsubject")) {
        writes.push_back(request.verb + " " + request.uri);
      }
    }
    return writes;
  }

  static double Reconciles(const HostProcess& host, const std::string& controller) {
    return host.Metric("controller_runtime_reconcile_total", {{"controller", controller}});
  }
};

inline std::string IsolationName(const ::testing::TestParamInfo<const char*>& info) {
  return info.param;
}

}  // namespace davit::test
