// Servers, peers and files that could make the host stall or spin without saying so.
#include <sys/stat.h>

#include <filesystem>

#include "tests/fixtures/puppet/puppet_test.h"
#include "tests/support/api_proxy.h"

namespace davit::test {
namespace {

using ::testing::HasSubstr;
using testing::Ref;

class StallTest : public PuppetTest {
 protected:
  HostProcess& RunBehindProxy() {
    HostProcess& host = StartHost({.config = ConfigWith({puppet_.Entry()}),
                                   .environment = {{"DAVIT_WATCH_TIMEOUT_SECONDS", "2"}}},
                                  {.server = proxy_.url()});
    AwaitState(host, "subject", "running");
    return host;
  }

  static std::string StatusText(const HostProcess& host) {
    return testing::RunCommand({testing::DavitProgram(), "status", "--address", host.address()})
        .out;
  }

  ApiProxy proxy_{cluster().kubeconfig()};
  Puppet puppet_{"subject", ns()};
};

TEST_F(StallTest, AResourceWhoseWatchesAreAnsweredWith405IsFollowed) {
  proxy_.Intercept([](ProxiedRequest& request, Responder& responder) {
    return request.verb == "watch" && responder.SendStatus(405, "MethodNotAllowed");
  });
  RunBehindProxy();
  EXPECT_NO_THROW(ProveWorking(puppet_));
}

TEST_F(StallTest, WorkStartsThoughAProxyHoldsBackTheWatchsHeaders) {
  proxy_.Intercept([](ProxiedRequest& request, Responder& responder) {
    if (request.verb == "watch") responder.Pause();
    return request.verb == "watch";
  });
  Put("listed");
  const HostProcess& host = RunBehindProxy();
  puppet_.Await(Reconciled("listed"));
  EXPECT_EQ(host.Metric("davit_watch_errors_total"), 0);
}

TEST_F(StallTest, AJobThatAFieldSelectorMatchesStaysCachedThroughItsOwnWrite) {
  const Json container = {{"name", "main"}, {"image", "main"}};
  const Json pod = {{"restartPolicy", "Never"}, {"containers", Json::Array({container})}};
  const Ref job("batch/v1", "Job", ns(), "done");
  client().Create(job.With({{"spec", {{"template", {{"spec", pod}}}}}}));
  client().Patch(job, {{"status", {{"succeeded", 1}}}}, "status");
  const Json jobs = {
      {"group", "batch"}, {"version", "v1"}, {"resource", "jobs"}, {"namespace", ns()}};
  puppet_.manifest().Edit("watches").Append(Json(jobs).Set("fieldSelector", "status.successful=1"));
  puppet_.manifest()
      .Edit("permissions")
      .Append({{"group", "batch"}, {"resource", "jobs"}, {"verbs", Json::Array({"patch"})}});
  const Json patch = {{"metadata", {{"annotations", {{"seen", "yes"}}}}}};
  puppet_.OnReconcile(
      "go", {Invoke(DAVIT_OP_PATCH, Json(jobs).Set("name", "done").Set("patch", patch)),
             Invoke(DAVIT_OP_CACHE_GET, {{"watch", 1}, {"name", "done"}}, {{"label", "read"}})});
  proxy_.DelayWatches("jobs", std::chrono::hours(1));
  RunBehindProxy();
  Put("go");

  EXPECT_EQ(puppet_.ResultOf("read").At("payload.metadata.annotations.seen"), "yes");
}

TEST_F(StallTest, TwoPluginsThatFightOverALabelAreSlowedAndNamed) {
  const Ref node("v1", "Node", "", ns());
  client().Create(node.With());
  client().Create(Ref("coordination.k8s.io/v1", "Lease", ns(), "l2-a")
                      .With({{"spec", {{"holderIdentity", ns()}}}}));
  const auto labeler = [&](const std::string& name, const std::string& name_space) {
    return Json{{"name", name},
                {"path", "lease-labeler.so"},
                {"config", {{"label", ns()}, {"namespace", name_space}, {"leasePrefix", "l2"}}}};
  };
  HostProcess& host = Run({labeler("sets", ns()), labeler("removes", "default")});

  EXPECT_TRUE(host.WaitForLog({"it is slowed", "object=nodes/" + ns()}));
  EXPECT_THAT(StatusText(host), HasSubstr("writes nodes/" + ns() + " in a loop"));
  const auto patches = [&] {
    return host.Metric("rest_client_requests_total", {{"method", "PATCH"}});
  };
  const double before = patches();
  const double slowed_before = host.Metric("davit_plugin_slowed_reconciles_total");
  ASSERT_TRUE(Eventually([&] { return patches() >= before + 8; }));
  EXPECT_GE(host.Metric("davit_plugin_slowed_reconciles_total"), slowed_before + 2);
}

TEST_F(StallTest, StatusNamesAHungKeyAndEachThatFailedForGood) {
  puppet_.OnReconcile("hung", {puppet_.Block()});
  for (const char* name : {"first", "second"}) {
    puppet_.OnReconcile(name, {Step("fail", {{"status", DAVIT_TERMINAL}})});
  }
  for (const char* name : {"hung", "first", "second"}) Put(name);
  const HostProcess& host = Run({puppet_.Entry()});

  ASSERT_TRUE(Eventually([&] {
    return StatusText(host).find("still runs, for " + ns() + "/hung") != std::string::npos;
  }));
  for (const char* name : {"/first", "/second"}) {
    EXPECT_THAT(StatusText(host), HasSubstr(ns() + name + " failed, and is not retried"));
  }
}

TEST_F(StallTest, HealthzFailsWhileOneOfTheHostsLoopsIsStuck) {
  const HostProcess& host = Run({puppet_.Entry()});
  // Opening it blocks, as a file on a dead network file system would.
  const std::string pipe = host.config_file() + ".new";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  std::filesystem::rename(pipe, host.config_file());

  ASSERT_TRUE(
      Eventually([&] { return host.Get("/healthz").status == 503; }, std::chrono::minutes(2)));
  EXPECT_EQ(host.Get("/healthz").body, "stuck: reloading the config\n");
}

}  // namespace
}  // namespace davit::test
