// What a busy plugin leaves to the election, the probes and other plugins: seats in the API server,
// and descriptors.
#include <deque>
#include <filesystem>
#include <set>

#include "tests/fixtures/puppet/puppet_test.h"
#include "tests/support/scripted_server.h"

namespace davit::test {
namespace {

using ::testing::IsEmpty;
using testing::Ref;

const Json kFrequentRenewals = {{"leaderElection", {{"retryPeriod", "200ms"}}}};

class SharingTest : public BothModesTest {
 protected:
  // Has `puppet` perform `step` for each of `count` keys, from the start.
  static void KeepBusy(Puppet& puppet, int count, const Json& step) {
    puppet.DisableJournal();
    puppet.SetWatchMember("triggers", Json::Array());
    puppet.On(DAVIT_HOOK_LEADING, "",
              {Invoke(DAVIT_OP_ENQUEUE, nullptr,
                      {{"format", "{'controller': 0, 'key': %s}"}, {"times", count}})});
    puppet.OnReconcile("", {step});
  }

  bool Renews(size_t times) const {
    const Ref lease("coordination.k8s.io/v1", "Lease", ns(), "davit");
    std::set<std::string> seen;
    return Eventually([&] {
      seen.insert(client().Get(lease).At("spec.renewTime").AsString());
      return seen.size() > times;
    });
  }

  // With every right, in a priority level of its own that queues nothing.
  testing::User UserWithFewSeats() const {
    const std::string version = "flowcontrol.apiserver.k8s.io/v1";
    const testing::User user = cluster().NewUser();
    cluster().Grant(user, Json::Array({testing::Rule("*", "*", {"*"})}));
    const Json limited = {{"nominalConcurrencyShares", 5},
                          {"borrowingLimitPercent", 0},
                          {"limitResponse", {{"type", "Reject"}}}};
    client().Create(Ref(version, "PriorityLevelConfiguration", "", ns())
                        .With({{"spec", {{"type", "Limited"}, {"limited", limited}}}}));
    const Json all = Json::Array({"*"});
    const Json rule = {
        {"subjects", Json::Array({{{"kind", "User"}, {"user", {{"name", user.name}}}}})},
        {"resourceRules",
         Json::Array(
             {{{"verbs", all}, {"apiGroups", all}, {"resources", all}, {"namespaces", all}}})}};
    const Json schema =
        client().Create(Ref(version, "FlowSchema", "", ns())
                            .With({{"spec",
                                    {{"priorityLevelConfiguration", {{"name", ns()}}},
                                     {"rules", Json::Array({rule})}}}}));
    EXPECT_TRUE(Eventually([&] { return client().Get(schema)["status"].Has("conditions"); }));
    return user;
  }

  HostProcess& StartUnder(const std::string& ulimit, const std::vector<Json>& plugins) {
    const std::string program =
        folder_.Write("limited", "#!/bin/sh\nulimit " + ulimit + "\nexec '" +
                                     testing::DavitProgram() + "' \"$@\"\n");
    std::filesystem::permissions(program, std::filesystem::perms::owner_all);
    return StartHost({.config = ConfigWith(plugins).Merge(kFrequentRenewals), .program = program});
  }

  testing::TempDir folder_;
};

using PriorityAndFairnessTest = SharingTest;
INSTANTIATE_TEST_SUITE_P(Isolation, PriorityAndFairnessTest, ::testing::Values("none"));

TEST_P(PriorityAndFairnessTest, A429SlowsTheBusyPluginAndNeitherAQuietOneNorTheElection) {
  Put("target");
  Puppet busy("busy", ns());
  const std::string patch = "{'version': 'v1', 'resource': 'configmaps', 'namespace': '" + ns() +
                            "', 'name': 'target', 'patch': {'data': {'other': %s}}}";
  KeepBusy(busy, 64, Invoke(DAVIT_OP_PATCH, nullptr, {{"format", patch}, {"times", 1'000'000}}));
  puppet_.OnReconcile("ask",
                      {Invoke(DAVIT_OP_GET, Target("ask"), {{"times", 50}, {"label", "a"}})});
  HostProcess& host = StartHost(
      {.config =
           ConfigWith({busy.Entry({{"workers", 64}}), puppet_.Entry()}).Merge(kFrequentRenewals)},
      {.user = UserWithFewSeats()});
  const auto replies = [&](const char* plugin, const char* code) {
    return host.Metric("rest_client_requests_total", {{"plugin", plugin}, {"code", code}});
  };
  ASSERT_TRUE(Eventually([&] { return replies("busy", "429") > 0; }));

  Put("ask");
  puppet_.ResultOf("a");
  EXPECT_EQ(replies("subject", "200"), 50);
  EXPECT_TRUE(Renews(10));
  EXPECT_THAT(host.LogLines({"lost leadership"}), IsEmpty());
  EXPECT_GT(host.Metric("davit_client_throttled_total", {{"plugin", "busy"}}), 0);
  EXPECT_TRUE(Eventually([&] { return replies("busy", "200") > 3 * replies("busy", "429"); }));
}

using DescriptorsTest = SharingTest;
DAVIT_TEST_IN_BOTH_MODES(DescriptorsTest);

TEST_P(DescriptorsTest, SlowCallsLeaveDescriptorsForProbesElectionAndOtherPlugins) {
  const ScriptedServer web([](const net::Request& request, Responder& out) {
    if (request.target != "/slow" || out.Pause()) out.Send(200, "");
  });
  const auto get = [&](const std::string& path) {
    return Invoke(DAVIT_OP_HTTP,
                  {{"method", "GET"}, {"url", web.url() + path}, {"timeoutMs", 100'000}},
                  {{"label", path}});
  };
  const auto with_http = [](Puppet& puppet) { puppet.manifest().Edit("http") = true; };
  with_http(puppet_);
  puppet_.OnReconcile("ask", {get("/quick")});
  std::vector<Json> plugins = {puppet_.Entry()};
  std::deque<Puppet> slow;
  for (const char* name : {"a", "b", "c", "d"}) {
    with_http(slow.emplace_back(name, ns(), isolation()));
    KeepBusy(slow.back(), 256, get("/slow"));
    plugins.push_back(slow.back().Entry({{"workers", 256}}));
  }
  HostProcess& host = StartUnder("-n 1024", plugins);
  ASSERT_TRUE(Eventually([&] {
    return host.Metric("controller_runtime_active_workers") == 1024 && web.requests().size() > 50;
  }));

  Put("ask");
  EXPECT_EQ(puppet_.ResultOf("/quick")["status"], DAVIT_OK);
  EXPECT_TRUE(Renews(3));
  EXPECT_EQ(host.Get("/healthz").status, 200);
  EXPECT_LT(ProcessEntries(host.pid(), "fd").size(), 1024 - 256);
  EXPECT_EQ(host.Metric("controller_runtime_active_workers", {{"plugin", "d"}}), 256);
}

TEST_P(DescriptorsTest, TheSoftLimitIsRaised) {
  HostProcess& host = StartUnder("-Sn 200", {puppet_.Entry()});
  ASSERT_TRUE(host.WaitUntilReady());
  EXPECT_GT(host.Metric("process_max_fds"), 200);
}

}  // namespace
}  // namespace davit::test
