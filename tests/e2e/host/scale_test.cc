// What only shows with many objects.

#include "tests/e2e/host/probe_test.h"
#include "tests/support/sanitizer.h"

namespace davit::test {
namespace {

constexpr int kCrowd = 10'000;

// Its tests share one namespace of many ConfigMaps, since filling that takes a while.
class ManyObjectsTest : public ProbeTest {
 protected:
  static Ref Member(int number) {
    return {"v1", "ConfigMap", "crowd", "m" + std::to_string(number)};
  }

  static void SetUpTestSuite() {
    const Ref crowd("v1", "Namespace", "", "crowd");
    if (client().Find(crowd)) return;
    client().Create(crowd.With());
    InParallel(kCrowd, [](int number) { client().Create(Member(number).With()); });
  }

  Json CrowdProbe(const Journal& journal, Json settings = Json::Object()) const {
    return Probe(journal, settings.Set("namespace", "crowd"));
  }

  static int64_t Depth(const HostProcess& host) {
    return host.PluginStatus("probe").At("controllers[0].queueDepth").AsInt();
  }

  // Three far apart, so that no order of the queue lets them all through by chance.
  void ExpectEditsToOvertake(const HostProcess& host) const {
    ASSERT_TRUE(Eventually([&] { return Depth(host) > kCrowd * 9 / 10; }));
    for (const int number : {1999, 5999, 9999}) {
      Put(Member(number), ns());
      ASSERT_TRUE(journal_.WaitFor("reconcile " + Member(number).name + " " + ns()));
    }
    EXPECT_GT(Depth(host), kCrowd / 2);
  }

  bool WaitUntilAllWereReconciled() const {
    return journal_.WaitFor("reconcile", kCrowd) &&
           Eventually([&] { return journal_.Names("reconcile").size() == kCrowd; });
  }
};

TEST_F(ManyObjectsTest, AnEditOvertakesTheFirstListWhichStillFinishes) {
  HostProcess& host = RunHost({.config = ConfigWith({CrowdProbe(journal_, {{"pause", "20ms"}})})});
  ExpectEditsToOvertake(host);
  journal_.Hurry(true);
  EXPECT_TRUE(WaitUntilAllWereReconciled());
}

TEST_F(ManyObjectsTest, AnEditOvertakesAResync) {
  journal_.Hurry(true);
  HostProcess& host = RunHost(
      {.config = ConfigWith({CrowdProbe(journal_, {{"pause", "20ms"}, {"resync", "2s"}})})});
  ASSERT_TRUE(WaitUntilAllWereReconciled());
  journal_.Hurry(false);
  const size_t before = journal_.Count("reconcile");
  ExpectEditsToOvertake(host);
  // Each resync fills the queue again, so its depth alone proves little.
  EXPECT_LT(journal_.Count("reconcile") - before, kCrowd / 2);
  EXPECT_EQ(RequestsOf(host, "list", "configmaps").size(), 1);
}

TEST_F(ManyObjectsTest, StandbysTakeOverFromTheirCachesAfterSigtermAndSigkill) {
  // With its own selector the second plugin has a second cache: 20,000 objects in all.
  const auto config = [&](const Journal& journal) {
    return ConfigWith(
        {CrowdProbe(journal), CrowdProbe(journal, {{"selector", "!other"}}).Set("name", "other")});
  };
  constexpr int kPagesOfTwoLists = 2 * kCrowd / 500;
  const auto stand_by = [&](const Journal& journal) -> HostProcess& {
    HostProcess& host = StartHost({.config = WithShortLease(config(journal))});
    EXPECT_TRUE(host.WaitForState("probe", "standby") && host.WaitForState("other", "standby"));
    EXPECT_EQ(host.Metric("davit_cache_objects", {{"resource", "configmaps"}}), 2 * kCrowd);
    EXPECT_EQ(journal.Count("reconcile"), 0);
    return host;
  };
  // The first Lease would outlast the test, so only its release lets the second host lead.
  HostProcess& first =
      RunHost({.config = config(journal_).Set("leaderElection.leaseDuration", "1h")});
  const Journal second_journal;
  HostProcess& second = stand_by(second_journal);
  ASSERT_EQ(first.Terminate(), 0);
  ASSERT_TRUE(second_journal.WaitFor("reconcile", 2 * kCrowd));
  EXPECT_EQ(RequestsOf(second, "list", "configmaps").size(), kPagesOfTwoLists);

  const Journal third_journal;
  HostProcess& third = stand_by(third_journal);
  second.Kill();
  ASSERT_TRUE(third_journal.WaitFor("reconcile", 2 * kCrowd));
  EXPECT_EQ(RequestsOf(third, "list", "configmaps").size(), kPagesOfTwoLists);
}

TEST_F(ManyObjectsTest, MetricSeriesDoNotGrowWithObjectsOrErrors) {
  for (const char* name : {"a", "b", "c"}) Put(Map(name), "1");
  const Journal few_journal;
  HostProcess& few =
      RunHost({.config = WithoutElection(ConfigWith({Probe(few_journal, {{"action", "fail"}})}))});
  HostProcess& many = RunHost(
      {.config = WithoutElection(ConfigWith({CrowdProbe(journal_, {{"action", "fail"}})}))});
  ASSERT_TRUE(few_journal.WaitFor("reconcile", 4));
  ASSERT_TRUE(WaitUntilAllWereReconciled());

  // A few series, such as a status code's, appear only with their first use.
  constexpr size_t kSlack = 5;
  EXPECT_LE(many.Metrics().size(), few.Metrics().size() + kSlack);
  EXPECT_EQ(many.Get("/metrics").body.find("m9999"), std::string::npos);
}

using LiveReadTest = ProbeTest;

TEST_F(LiveReadTest, ReadingOneSecretByNameCachesNoneAndNeedsNoRightToList) {
  InParallel(2000, [&](int number) {
    client().Create(Ref("v1", "Secret", ns(), "s" + std::to_string(number))
                        .With({{"stringData", {{"value", std::string(32 * 1024, 'x')}}}}));
  });
  const testing::User user = cluster().NewUser();
  cluster().Grant(user, Json::Array({testing::Rule("", "configmaps", {"list", "watch"}),
                                     testing::Rule("", "secrets", {"get"})}));
  HostProcess& host =
      RunHost({.config = WithoutElection(ConfigWith({Probe({{"action", "read-secret"}})}))},
              {.user = user});
  const double memory_before = host.Metric("process_resident_memory_bytes");

  Put(Map("reader"), "s7");
  EXPECT_TRUE(journal_.WaitFor("secret s7 43692")) << "32 KiB in base64";
  EXPECT_TRUE(journal_.WaitFor("undeclared s7"));
  EXPECT_LT(host.Metric("process_resident_memory_bytes") - memory_before, kSanitized ? 5e7 : 5e6);
  const std::vector<testing::AuditedRequest> requests = RequestsOf(host, "", "secrets");
  ASSERT_EQ(requests.size(), 1);
  EXPECT_EQ(requests[0].verb, "get");
}

}  // namespace
}  // namespace davit::test
