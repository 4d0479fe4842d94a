#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "davit/status.h"
#include "davit/testing/cluster_test.h"
#include "tests/support/api_proxy.h"

namespace davit::testing {
namespace {

class ExamplesTest : public ClusterTest {
 protected:
  HostProcess& RunExample(const std::string& name, Json config, Access access = {}) {
    const Json entry = {{"name", name},
                        {"path", InstallPrefix() + "/lib/davit/examples/" + name + ".so"},
                        {"config", std::move(config)}};
    HostProcess& host = StartHost({.config = ConfigWith({entry})}, std::move(access));
    EXPECT_TRUE(host.WaitForState(name, "running"));
    return host;
  }

  static bool DataBecomes(const Ref& config_map, const Json& data) {
    return Eventually([&] { return client().Get(config_map)["data"] == data; });
  }
};

TEST_F(ExamplesTest, PodCensusFollowsThePhases) {
  const Json spec = {{"containers", Json::Array({{{"name", "c"}, {"image", "i"}}})}};
  const Ref first("v1", "Pod", ns(), "first");
  const Ref second("v1", "Pod", ns(), "second");
  for (const Ref& pod : {first, second}) client().Create(pod.With({{"spec", spec}}));
  const HostProcess& host = RunExample("pod-census", Json::Object());
  const auto counts_become = [&](double pending, double running) {
    return Eventually([&] {
      return host.FindMetric("pod_census_pods", {{"phase", "Pending"}}) == pending &&
             host.FindMetric("pod_census_pods", {{"phase", "Running"}}) == running;
    });
  };
  ASSERT_TRUE(counts_become(2, 0));

  client().Patch(first, {{"status", {{"phase", "Running"}}}}, "status");
  ASSERT_TRUE(counts_become(1, 1));
  client().Delete(second);
  EXPECT_TRUE(counts_become(0, 1));
}

TEST_F(ExamplesTest, NamespaceCaCreatesRepairsAndRecreatesItsConfigMap) {
  const Json data = {{"ca.crt", "line 1\nline 2\n"}};
  RunExample("namespace-ca", {{"name", "ca"}, {"data", data}});
  const Ref existing("v1", "ConfigMap", ns(), "ca");
  ASSERT_TRUE(DataBecomes(existing, data));
  client().Create(Ref("v1", "Namespace", "", ns() + "-new").With());
  ASSERT_TRUE(DataBecomes({"v1", "ConfigMap", ns() + "-new", "ca"}, data));

  client().Patch(existing, {{"data", {{"ca.crt", "forged"}, {"extra", "x"}}}});
  ASSERT_TRUE(DataBecomes(existing, data));
  client().Delete(existing);
  EXPECT_TRUE(DataBecomes(existing, data));
}

TEST_F(ExamplesTest, NamespaceCaRepairsAConfigMapThatWasChangedOnItsWayIn) {
  test::ApiProxy webhook(cluster().kubeconfig());
  webhook.Intercept([](test::ProxiedRequest& request, test::Responder& /*responder*/) {
    if (request.verb == "create" && request.resource == "configmaps") {
      request.http.body = Json::Parse(request.http.body).Set("data.injected", "x").Dump();
    }
    return false;
  });
  const Json data = {{"k", "v"}};
  RunExample("namespace-ca", {{"name", "admitted"}, {"data", data}}, {.server = webhook.url()});
  EXPECT_TRUE(DataBecomes({"v1", "ConfigMap", ns(), "admitted"}, data));
  EXPECT_FALSE(webhook.Requests("patch", "configmaps").empty());
}

TEST_F(ExamplesTest, NoticeBoardFollowsANoticeFromCreationToDeletion) {
  ASSERT_EQ(cluster().Kubectl({"apply", "-f", NOTICE_CRD}).status, 0);
  RunExample("notice-board", {{"boardNamespace", ns()}});
  const Ref notice("examples.davit.dev/v1", "Notice", ns(), "lunch");
  const Ref child("v1", "ConfigMap", ns(), "lunch-notice");
  const Ref board("v1", "ConfigMap", ns(), "notice-board");
  const auto ready_becomes = [&](const char* status) {
    return Eventually([&] {
      return FindCondition(client().Get(notice).At("status.conditions"), "Ready")["status"] ==
             status;
    });
  };

  const Json created = client().Create(notice.With({{"spec", {{"text", "at noon"}}}}));
  ASSERT_TRUE(ready_becomes("False"));
  client().Create(board.With({{"data", {{"other", "stays"}}}}));
  ASSERT_TRUE(ready_becomes("True"));
  EXPECT_EQ(client().Get(child).At("metadata.ownerReferences[0].uid"), created.At("metadata.uid"));
  EXPECT_TRUE(Eventually([&] { return !client().List({"v1", "Event", ns()}).empty(); }));

  client().Patch(notice, {{"spec", {{"text", "at one"}}}});
  ASSERT_TRUE(DataBecomes(board, {{"other", "stays"}, {ns() + ".lunch", "at one"}}));
  client().Patch(child, {{"data", {{"text", "never"}, {"extra", "x"}}}});
  ASSERT_TRUE(DataBecomes(child, {{"text", "at one"}}));

  client().Delete(notice);
  ASSERT_TRUE(Eventually([&] { return !client().Find(notice); }));
  EXPECT_EQ(client().Get(board)["data"], (Json{{"other", "stays"}}));
}

}  // namespace
}  // namespace davit::testing
