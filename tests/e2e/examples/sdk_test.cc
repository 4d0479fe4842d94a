// The parts of the SDK that rely on the real server's behaviour.
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "davit/testing/cluster_test.h"

namespace davit::testing {
namespace {

class ChildrenTest : public ClusterTest {
 protected:
  void Keep(const std::string& group, const std::string& kind, const std::string& plural) {
    child_ = {group.empty() ? "v1" : group + "/v1", kind, ns(), "child"};
    plural_ = plural;
    const Json config = {
        {"namespace", ns()}, {"group", group}, {"kind", kind}, {"resource", plural}};
    host_ = &StartHost(
        {.config = ConfigWith({{{"name", "keeper"}, {"path", KEEPER}, {"config", config}}})});
  }

  // Returns once a reconcile has seen it.
  void Want(const Json& child) {
    const std::string round = std::to_string(++round_) + "th";
    client().Apply(Ref("v1", "ConfigMap", ns(), "parent")
                       .With({{"metadata", {{"labels", {{"parent", "true"}}}}},
                              {"data", {{"child", child.Dump()}, {"round", round}}}}));
    ASSERT_TRUE(host_->WaitForLog({"kept", "round=" + round}));
  }

  size_t Writes() const { return RequestsOf(*host_, "patch", plural_).size(); }

  void ExpectSteadyState(const Json& wanted, size_t writes) {
    for (int i = 0; i < 3; ++i) Want(wanted);
    EXPECT_TRUE(Eventually([&] { return Writes() >= writes; }));
    EXPECT_EQ(Writes(), writes);
  }

  void ExpectUndone(const Path& path, const Json& value) {
    const Json before = client().Get(child_);
    ASSERT_NE(client().Update(Json(before).Set(path, value)).At(path), before.At(path));
    EXPECT_TRUE(Eventually([&] { return client().Get(child_).At(path) == before.At(path); }))
        << path.ToString();
  }

  Ref child_{"", ""};
  std::string plural_;
  HostProcess* host_ = nullptr;
  int round_ = 0;
};

// It has what the server defaults, drops or spells in its own way.
Json Deployment() {
  return Json::Parse(R"({"metadata": {"labels": {"a": "1", "b": "2"}, "creationTimestamp": null},
    "status": {}, "spec": {
      "replicas": 0, "strategy": {}, "selector": {"matchLabels": {"app": "a"}},
      "template": {"metadata": {"labels": {"app": "a"}, "annotations": {}}, "spec": {
        "hostNetwork": false, "nodeSelector": {"disk": "ssd"}, "initContainers": [],
        "tolerations": [{"operator": "Exists"}], "volumes": [{"name": "v", "emptyDir": {}}],
        "containers": [{"name": "c", "image": "i", "args": ["x"], "command": [], "stdin": null,
          "ports": [{"containerPort": 53}, {"containerPort": 53, "protocol": "UDP"}],
          "env": [{"name": "A", "value": ""},
                  {"name": "B", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
          "resources": {"limits": {"cpu": 0.5, "memory": "1024Mi"}}}]}}}})");
}

TEST_F(ChildrenTest, ADeploymentIsAppliedOnceAlsoAcrossARestartAndOthersAdditions) {
  Keep("apps", "Deployment", "deployments");
  ExpectSteadyState(Deployment(), 1);
  ASSERT_EQ(host_->Terminate(), 0);

  Json edited = client().Get(child_).Set("metadata.labels.theirs", "1");
  const Path containers = "spec.template.spec.containers";
  edited.Set(containers, Json(edited.At(containers)).Append({{"name", "side"}, {"image", "s"}}));
  client().Update(edited);
  client().Patch(child_, {{"status", {{"observedGeneration", 2}}}}, "status");
  Keep("apps", "Deployment", "deployments");
  ExpectSteadyState(Deployment(), 0);
}

TEST_F(ChildrenTest, ADeploymentsDriftIsUndoneAndRemovalsTakeEffect) {
  Keep("apps", "Deployment", "deployments");
  Want(Deployment());
  const std::string pod = "spec.template.spec.";
  const std::vector<std::pair<std::string, Json>> drifts = {
      {"spec.replicas", 3},
      {"metadata.labels.a", "other"},
      {pod + "nodeSelector.zone", "z"},
      {pod + "tolerations", nullptr},
      {pod + "containers[0].args", Json::Array({"x", "y"})},
      {pod + "containers[0].command", Json::Array({"sh"})},
      {pod + "containers[0].env[0].value", "set"},
      {pod + "containers[0].ports", Json::Array({{{"containerPort", 53}, {"protocol", "UDP"}}})},
      {pod + "containers[0].resources.limits.cpu", "2"}};
  for (const auto& [path, value] : drifts) ExpectUndone(path, value);

  const Json fewer = Deployment()
                         .Set("metadata.labels.b", nullptr)
                         .Set(pod + "containers[0].env", Json::Array({{{"name", "A"}}}));
  ExpectSteadyState(fewer, drifts.size() + 2);
  EXPECT_EQ(client().Get(child_).At("metadata.labels"), (Json{{"a", "1"}}));
  EXPECT_EQ(client().Get(child_).At(pod + "containers[0].env").size(), 1U);
}

TEST_F(ChildrenTest, ASecretsStringDataIsKeptAsData) {
  Keep("", "Secret", "secrets");
  Want({{"stringData", {{"a", "1"}, {"b", "2"}}}});
  ExpectUndone("data.a", "eA==");
  ExpectSteadyState({{"stringData", {{"a", "1"}}}}, 3);
  EXPECT_EQ(client().Get(child_)["data"], (Json{{"a", "MQ=="}}));
}

TEST_F(ChildrenTest, DriftIsUndoneInAResourceWithNoSchema) {
  client().InstallCrd(SchemalessCrd("example.com", "Widget", "widgets"));
  Keep("example.com", "Widget", "widgets");
  const Json wanted = {{"spec", {{"size", {{"width", 1}}}}}};
  Want(wanted);
  ExpectUndone("spec.size.width", 2);
  ExpectUndone("spec.size", Json::Object());
  ExpectSteadyState(wanted, 3);
}

using OwnThreadTest = ClusterTest;

TEST_F(OwnThreadTest, TheDocumentedLoopOutlivesAReload) {
  const auto config = [](const std::string& name_space) {
    return ConfigWith(
        {{{"name", "heartbeat"}, {"path", HEARTBEAT}, {"config", {{"namespace", name_space}}}}});
  };
  const auto beats_in = [](const std::string& name_space) {
    return Eventually(
        [&] { return client().Find({"v1", "ConfigMap", name_space, "heartbeat"}).has_value(); });
  };
  HostProcess& host = StartHost({.config = config(ns())});
  ASSERT_TRUE(beats_in(ns()));

  host.WriteConfig(config("default"));

  EXPECT_TRUE(beats_in("default"));
  EXPECT_EQ(host.Terminate(), 0);
}

}  // namespace
}  // namespace davit::testing
