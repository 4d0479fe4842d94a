// What the API server and its users get from a webhook.
#include <future>

#include "tests/e2e/webhooks/webhook_test.h"
#include "tests/support/socket_server.h"

namespace davit::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class ServingTest : public WebhookTest, public ::testing::WithParamInterface<std::string> {
 protected:
  HostProcess& ServeProbe(const Json& settings = Json::Object()) {
    return Serve(ConfigWith({Probe(settings, {{"isolation", GetParam()}})}));
  }
};
DAVIT_TEST_IN_BOTH_MODES(ServingTest);

TEST_P(ServingTest, ItMutatesDeniesWarnsAndReadsTheCache) {
  const HostProcess& host = ServeProbe();
  EXPECT_EQ(TagOf(Ask("")), "first");
  try {
    Ask("deny");
    ADD_FAILURE() << "it was admitted";
  } catch (const Invalid& error) {
    EXPECT_EQ(error.causes().at(1).field, "data.other");
  }
  const Json staying = Ask("stay");
  EXPECT_THROW(client().Delete(staying), Forbidden);
  EXPECT_THAT(cluster()
                  .Kubectl({"-n", ns(), "patch", "configmap", Ref(staying).name, "--dry-run=server",
                            "-p", R"({"data":{"do":"echo"}})"})
                  .err,
              HasSubstr("Warning: UPDATE by " + cluster().admin().name + ", dry, was stay"));
  Put("closed");
  EXPECT_TRUE(Eventually([&] { return RefusalOf("read").ends_with("the namespace is closed"); }));

  const Json containers = Json::Parse(R"([{"name": "web", "image": "web", "args": ["-v"]}])");
  const Json pod = client().Create(Ref("v1", "Pod", ns(), "a")
                                       .With({{"metadata", {{"labels", {{"do", "inject"}}}}},
                                              {"spec", {{"containers", containers}}}}));
  EXPECT_EQ(pod.At("spec.containers[0].name"), "sidecar");
  EXPECT_EQ(pod.At("spec.containers[1].args"), containers[0]["args"]);
  // A legal object whose review has 12 MB, since the server escapes each of these characters.
  Put("large", std::string(1'000'000, '<'));
  Put("large", std::string(1'000'001, '<'));

  const testing::Labels pods = {{"webhook", "/mutate/probe/pods"}};
  EXPECT_EQ(host.Metric("controller_runtime_webhook_latency_seconds_count", pods),
            host.Metric("controller_runtime_webhook_requests_total", pods));
  EXPECT_GE(host.Metric("davit_plugin_webhook_reviews_total", {{"result", "denied"}}), 3);
  EXPECT_EQ(host.FindMetric("controller_runtime_webhook_requests_in_flight"), 0);
  EXPECT_THAT(
      testing::RunCommand({testing::DavitProgram(), "status", "--address", host.address()}).out,
      AllOf(HasSubstr("the certificate expires 20"), HasSubstr("/validate/probe/guard")));
}

TEST_P(ServingTest, AFaultGivesAnErrorAndTheNextRequestWorks) {
  const HostProcess& host = ServeProbe();
  EXPECT_THAT(RefusalOf("throw"), HasSubstr("asked to throw"));
  EXPECT_EQ(host.Metric("controller_runtime_webhook_panics_total"), 1);
  const Json guard = client().Get(Configuration(kValidating))["webhooks"][0];
  EXPECT_THAT(Post(guard, ReviewOf("hang"), "?timeout=1s")->body,
              HasSubstr("did not answer within 750ms"));
  EXPECT_EQ(RefusalOf(""), "");
  for (int crash = 0; crash < 3 && GetParam() == "process"; ++crash) {
    EXPECT_THAT(RefusalOf("crash"), HasSubstr("the plugin's process ended"));
    EXPECT_EQ(RefusalOf(""), "");
  }
}

TEST_F(WebhookTest, ABadRequestIsRefusedAndManyAtOnceAreAnswered) {
  const HostProcess& host = Serve(ConfigWith({Probe({{"timeout", 30}})}));
  const Json guard = client().Get(Configuration(kValidating))["webhooks"][0];
  EXPECT_EQ(Post(guard, "{")->status, 400);
  EXPECT_EQ(Post(guard, ReviewOf(""), "-other")->status, 404);
  const auto oversized = Post(guard, std::string((size_t{16} << 20U) + 1, ' '));
  EXPECT_EQ(oversized->status, 413);

  // The start of a TLS record, and then nothing.
  const os::UniqueFd slow =
      ConnectToLoopback(PortOf(host.Status()["webhooks"]["address"].AsString()));
  SendAll(slow.get(), "\x16\x03\x01");
  std::vector<std::future<int>> calls(50);
  for (auto& call : calls) {
    call = std::async(std::launch::async, [&] { return Post(guard, ReviewOf(""))->status; });
  }
  for (auto& call : calls) EXPECT_EQ(call.get(), 200);
  std::string received;
  EXPECT_FALSE(ReceiveSome(slow.get(), received));
}

TEST_F(WebhookTest, ADryRunOfAPluginAdmitsAndCountsAndOneOfTheHostRegistersNothing) {
  HostProcess& dry = StartHost(
      {.config = ConfigWith({Probe()}), .arguments = {"--dry-run"}, .serve_webhooks = true});
  AwaitState(dry, "probe", "running");
  EXPECT_EQ(dry.Get("/servingz").status, 200);
  EXPECT_EQ(dry.Terminate(), 0);
  for (const auto& request : RequestsOf(dry)) {
    EXPECT_TRUE(!request.is_write() || request.resource == "selfsubjectaccessreviews")
        << request.uri;
  }

  const HostProcess& host = Serve(ConfigWith({Probe(Json::Object(), {{"dryRun", true}})}));
  EXPECT_EQ(TagOf(Ask("deny")), "");
  EXPECT_TRUE(host.WaitForLog({"dry run: the webhook would deny this"}));
  EXPECT_EQ(host.Metric("davit_plugin_webhook_reviews_total",
                        {{"result", "denied"}, {"dry_run", "true"}}),
            1);
  EXPECT_EQ(client().Get(Configuration(kValidating))["webhooks"][0]["failurePolicy"], "Ignore");
}

TEST_F(WebhookTest, CronJobWorksUnderThePrintedRolesAndItsConversionOutlivesIt) {
  Json config = ConfigWith({{{"name", "cronjob"}, {"path", CRONJOB}}});
  EXPECT_THAT(Davit({"check"}, config).err, HasSubstr("needs webhooks.url or webhooks.service"));
  client().InstallCrds(Davit({"crds"}, config).out);
  client().Create(Ref("v1", "Namespace", "", host_ns()).With());
  const testing::Access access =
      PrintedAccess(Json(config).Set("webhooks.url", "https://127.0.0.1:1"), host_ns());
  HostProcess& host = Serve(config, access);

  const auto create = [&](const std::string& name, const Json& schedule) {
    const Json spec = {
        {"schedule", schedule}, {"suspend", true}, {"jobTemplate", {{"spec", Json::Object()}}}};
    return client().Create(
        Ref("examples.davit.dev/v2", "CronJob", ns(), name).With({{"spec", spec}}));
  };
  EXPECT_EQ(create("good", {{"minute", "*/5"}}).At("spec.concurrencyPolicy"), "Allow");
  EXPECT_EQ(client().Get({"examples.davit.dev/v1", "CronJob", ns(), "good"}).At("spec.schedule"),
            "*/5 * * * *");
  EXPECT_THROW(create("bad", {{"hour", "25"}}), Invalid);

  host.WriteConfig(ConfigWith({}));
  ASSERT_TRUE(host.WaitForLog({"plugin disabled"}));
  EXPECT_FALSE(client().Find(Configuration(kValidating)));
  EXPECT_FALSE(client().Find(Configuration(kMutating)));
  EXPECT_TRUE(host.WaitForLog({"conversion is left in place"}));
  const Ref crd("apiextensions.k8s.io/v1", "CustomResourceDefinition", "",
                "cronjobs.examples.davit.dev");
  EXPECT_EQ(client().Get(crd).At("spec.conversion.strategy"), "Webhook");
  EXPECT_EQ(host.Terminate(), 0);
  EXPECT_THAT(
      client().List({"coordination.k8s.io/v1", "Lease", host_ns()}, "davit.dev/webhooks-of"),
      IsEmpty());
  EXPECT_THAT(host.LogLines({"missing permission"}), IsEmpty());
}

TEST_F(WebhookTest, AConversionServesTheListThatItsOwnPluginWaitsFor) {
  const Json config = ConfigWith({Probe({{"dials", 2}})});
  client().InstallCrds(Davit({"crds"}, config).out);
  client().Create(Ref("test.davit.dev/v1", "Dial", ns(), "a").With({{"one", 7}}));
  HostProcess& first = Serve(config);
  first.Signal(SIGKILL);
  // The new host has another port, and the CRD still names the old one.
  HostProcess& host = Serve(config);
  AwaitState(host, "probe", "running");
  // Only the new instance can convert to the version that it needs before it may take over.
  host.WriteConfig(ConfigWith({Probe({{"dials", 3}})}));
  ASSERT_TRUE(host.WaitForLog({"config reloaded"}));
  EXPECT_EQ(client().Get({"test.davit.dev/v3", "Dial", ns(), "a"})["three"], 7);
}

}  // namespace
}  // namespace davit::test
