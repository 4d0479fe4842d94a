// The examples cronjob and reloader, under exactly the roles that `davit rbac` prints.
#include "davit/times.h"
#include "tests/e2e/level2/level2_test.h"

namespace davit::test {
namespace {

using ::testing::HasSubstr;

class TypedExampleTest : public BothModesTest {
 protected:
  Json Config(const char* path, const Json& settings = {}) const {
    return ConfigWith(
        {{{"name", "example"}, {"path", path}, {"isolation", isolation()}, {"config", settings}}});
  }

  void Start(const Json& config) {
    AwaitState(StartHost({.config = config}, PrintedAccess(config, ns())), "example", "running");
  }

  // It is due once a year, and its status says that it has missed that.
  Json PutCronJob(const std::string& name, const Json& pod) const {
    const Json spec = {{"schedule", "@yearly"},
                       {"successfulJobsHistoryLimit", 0},
                       {"jobTemplate", {{"spec", {{"template", {{"spec", pod}}}}}}}};
    const Json created =
        client().Create(Ref("examples.davit.dev/v1", "CronJob", ns(), name).With({{"spec", spec}}));
    return client().Patch(created, {{"status", {{"lastScheduleTime", "2001-01-01T00:00:00Z"}}}},
                          "status");
  }

  const Json containers_ = Json::Array({Json{{"name", "main"}, {"image", "example"}}});
};
DAVIT_TEST_IN_BOTH_MODES(TypedExampleTest);

TEST_P(TypedExampleTest, CronJobCreatesAndOwnsAJobAndDeletesItOnceItHasSucceeded) {
  const Json config = Config(CRONJOB, {{"webhooks", false}});
  client().InstallCrds(Davit({"crds"}, config).out);
  const Json good = PutCronJob("good", {{"restartPolicy", "Never"}, {"containers", containers_}});
  const Json bad = PutCronJob("bad", {{"restartPolicy", "Never"}});
  Start(config);

  std::string name;
  ASSERT_TRUE(Eventually([&] {
    name = client().Get(good).At("status.active[0]").AsString();
    return !name.empty();
  }));
  const Json job = client().Get(Ref("batch/v1", "Job", ns(), name));
  EXPECT_EQ(job.At("metadata.ownerReferences[0].uid"), good.At("metadata.uid"));
  const auto problem = [&] {
    return client().Get(bad).At("status.conditions[0].message").AsString();
  };
  EXPECT_TRUE(Eventually([&] { return !problem().empty(); }));
  EXPECT_THAT(problem(), HasSubstr("spec.template.spec.containers: Required"));

  const Json conditions = Json::Array({Json{{"type", "SuccessCriteriaMet"}, {"status", "True"}},
                                       Json{{"type", "Complete"}, {"status", "True"}}});
  const std::string now = FormatTime(Now());
  const Json status = {{"conditions", conditions}, {"startTime", now}, {"completionTime", now}};
  client().Patch(job, {{"status", status}}, "status");
  EXPECT_TRUE(Eventually([&] { return !client().Find(job); }));
  EXPECT_FALSE(client().Get(good)["status"].Has("active"));
}

TEST_P(TypedExampleTest, ReloaderRollsADeploymentOnceForEachChange) {
  const Json map = client().Create(Ref("v1", "ConfigMap", ns(), "web").With());
  const Json labels = {{"app", "web"}};
  const Json volumes = Json::Array({Json{{"name", "a"}, {"configMap", {{"name", "web"}}}},
                                    Json{{"name", "b"}, {"secret", {{"secretName", "web"}}}}});
  const Json pod = {{"metadata", {{"labels", labels}}},
                    {"spec", {{"containers", containers_}, {"volumes", volumes}}}};
  const Json deployment = client().Create(
      Ref("apps/v1", "Deployment", ns(), "web")
          .With({{"spec", {{"selector", {{"matchLabels", labels}}}, {"template", pod}}}}));
  const auto reaches = [&](int generation) {
    return Eventually(
        [&] { return client().Get(deployment).At("metadata.generation") == generation; });
  };
  const auto rolled = [&] {
    return client().Get(deployment).At("spec.template.metadata.annotations");
  };
  Start(Config(RELOADER, {{"namespaces", Json::Array({ns()})}}));
  ASSERT_TRUE(reaches(2));  // A Deployment's own annotations count too.
  EXPECT_TRUE(rolled().IsNull());

  client().Patch(map, {{"data", {{"a", "1"}}}});
  ASSERT_TRUE(reaches(3));
  const Json first = rolled();
  client().Create(Ref("v1", "Secret", ns(), "web").With({{"stringData", {{"a", "1"}}}}));
  ASSERT_TRUE(reaches(4));

  EXPECT_TRUE(first.IsObject());
  EXPECT_NE(rolled(), first);
  EXPECT_EQ(client().Get(deployment).At("spec.template.spec"), deployment.At("spec.template.spec"));
}

}  // namespace
}  // namespace davit::test
