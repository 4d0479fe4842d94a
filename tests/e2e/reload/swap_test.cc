// What happens between one version of a plugin and the next.
#include <algorithm>
#include <csignal>
#include <iostream>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "tests/fixtures/puppet/puppet_test.h"
#include "tests/support/sanitizer.h"

namespace davit::test {
namespace {

using ::testing::IsEmpty;

Json Old(Json also = Json::Object()) { return also.Merge({{"version", "1"}}); }
Json New(Json also = Json::Object()) { return also.Merge({{"version", "2"}}); }

class SwapTest : public BothModesTest {
 protected:
  // Holds a reconcile of version 1 before a write, and upgrades meanwhile.
  HostProcess& UpgradeDuringAReconcile(const std::vector<Json>& plugins_besides,
                                       const Json& settings) {
    puppet_.OnReconcile("busy", {puppet_.Block(Old()), CreateStep("late-write", Old())});
    std::vector<Json> plugins = plugins_besides;
    plugins.push_back(puppet_.Entry({{"workers", 1}}));
    HostProcess& host = Run(plugins, settings);
    Put("busy");
    puppet_.Await({{"event", "waiting"}});
    puppet_.Install("2");
    return host;
  }

  HostProcess& BeginDraining(const std::vector<Json>& plugins_besides = {}) {
    HostProcess& host = UpgradeDuringAReconcile(plugins_besides, {{"shutdownTimeout", "10m"}});
    AwaitState(host, "subject", "draining");
    return host;
  }

  // Has version 1 queue a key that no object gives, so that only the queue can remember it.
  void EnqueueWhenBusy(const std::string& key, int after_ms = 0) {
    const Json request = {{"controller", 0}, {"key", key}, {"afterMs", after_ms}};
    puppet_.OnReconcile("busy", {Invoke(DAVIT_OP_ENQUEUE, request, Old())});
  }
};
DAVIT_TEST_IN_BOTH_MODES(SwapTest);

TEST_P(SwapTest, TheOldVersionFinishesItsWorkBeforeTheNewOneActsAndOthersGoOn) {
  const Puppet bystander("bystander", ns());
  BeginDraining({bystander.Entry()});

  ProveWorking(bystander);
  EXPECT_THAT(puppet_.Journal(New(Began(DAVIT_HOOK_RECONCILE))), IsEmpty());
  puppet_.Release();

  EXPECT_EQ(puppet_.ResultOf("late-write")["status"], DAVIT_OK);
  const auto position = [&](const Json& like) { return puppet_.Await(like)["position"].AsInt(); };
  EXPECT_LT(position(New(Began(DAVIT_HOOK_START))), position(Old(Reconciled("busy"))));
  EXPECT_LT(position(Old(Reconciled("busy"))), position(Old(Began(DAVIT_HOOK_STOP))));
  EXPECT_LT(position(Old(Began(DAVIT_HOOK_NOT_LEADING))), position(New(Began(DAVIT_HOOK_LEADING))));
  EXPECT_EQ(ProveWorking(puppet_)["version"], "2");
}

TEST_P(SwapTest, AVersionThatDoesNotDrainInTimeIsCutOffAndTheSwapGoesOn) {
  HostProcess& host = UpgradeDuringAReconcile({}, {{"shutdownTimeout", "1s"}});

  puppet_.Await(New(Reconciled("busy")));
  EXPECT_TRUE(host.WaitForLog({"plugin=subject", "drain"}));
  if (isolated()) {
    const int64_t child = puppet_.Await(Old())["pid"].AsInt();
    EXPECT_TRUE(Eventually([&] { return !IsAlive(child); }));
  } else {
    puppet_.Release();
    EXPECT_EQ(puppet_.ResultOf("late-write")["status"], DAVIT_CANCELLED);
  }

  EXPECT_EQ(ProveWorking(puppet_)["version"], "2");
  EXPECT_EQ(client().Find(ConfigMap("late-write")), std::nullopt);
}

TEST_P(SwapTest, TheKeyOfAReconcileThatNeverEndsGoesToTheNewVersion) {
  puppet_.On(DAVIT_HOOK_LEADING, "",
             {Invoke(DAVIT_OP_ENQUEUE, {{"controller", 0}, {"key", "no-object"}}, Old())});
  puppet_.OnReconcile("no-object", {puppet_.Block(Old())});
  Run({puppet_.Entry()}, {{"shutdownTimeout", "1s"}});
  puppet_.Await({{"event", "waiting"}});

  puppet_.Install("2");

  EXPECT_NO_THROW(puppet_.Await(New(Reconciled("no-object"))));
}

TEST_P(SwapTest, WaitingAndDelayedKeysGoToTheNewVersion) {
  EnqueueWhenBusy("waiting");
  EnqueueWhenBusy("delayed", 4000);
  BeginDraining();

  puppet_.Release();

  EXPECT_EQ(puppet_.Await(Reconciled("waiting"))["version"], "2");
  EXPECT_EQ(puppet_.Await(Reconciled("delayed"))["version"], "2");
}

TEST_P(SwapTest, AKeyThatKeepsFailingIsRetriedByTheNewVersion) {
  puppet_.On(DAVIT_HOOK_LEADING, "",
             {Invoke(DAVIT_OP_ENQUEUE, {{"controller", 0}, {"key", "failing"}}, Old())});
  puppet_.OnReconcile("failing", {Step("fail", Old())});
  Run({puppet_.Entry()});
  puppet_.Await({{"name", "failing"}, {"status", DAVIT_ERROR}});

  puppet_.Install("2");

  EXPECT_EQ(puppet_.Await(Reconciled("failing"))["version"], "2");
}

TEST_P(SwapTest, ADeleteThatTheOldHandlerNeverAcceptedReachesTheNewOne) {
  puppet_.SetWatchMember("handler", true);
  puppet_.On(DAVIT_HOOK_CHANGE, "doomed", {Step("fail", Old())});
  const Puppet bystander("bystander", ns());
  Run({puppet_.Entry(), bystander.Entry()});
  Put("doomed", "last words");
  puppet_.Await({{"hook", DAVIT_HOOK_CHANGE}, {"status", DAVIT_ERROR}});
  client().Delete(ConfigMap("doomed"));
  ProveWorking(bystander);  // The shared cache has now seen the delete.

  puppet_.Install("2");

  const Json change = puppet_.Await(New(Began(DAVIT_HOOK_CHANGE, {{"name", "doomed"}})))["payload"];
  EXPECT_EQ(change["type"], "delete");
  EXPECT_EQ(change.At("object.data.value"), "last words");
}

TEST_P(SwapTest, ADeleteDuringTheDrainReachesTheNewHandler) {
  puppet_.SetWatchMember("handler", true);
  Put("during");
  const Puppet bystander("bystander", ns());
  BeginDraining({bystander.Entry()});

  client().Delete(ConfigMap("during"));
  ProveWorking(bystander);
  puppet_.Release();

  EXPECT_TRUE(Eventually([&] {
    const auto changes = puppet_.Journal(New(Began(DAVIT_HOOK_CHANGE, {{"name", "during"}})));
    return !changes.empty() && changes.back().At("payload.type") == "delete";
  }));
}

TEST_P(SwapTest, TombstonesFromBeforeAndDuringTheDrainReachTheNewVersion) {
  const Json by_name = {{"controller", 0}, {"map", "self"}, {"namePrefix", "busy"}};
  puppet_.SetWatchMember("triggers",
                         Json::Array({by_name, {{"controller", 0}, {"map", "tombstone"}}}));
  puppet_.OnReconcile("before", {Step("fail", Old())});
  puppet_.OnReconcile("busy", {Invoke(DAVIT_OP_DELETE, Target("before"), Old())});
  Put("before", "its state");
  Put("during", "its state");
  const Puppet bystander("bystander", ns());
  BeginDraining({bystander.Entry()});

  client().Delete(ConfigMap("during"));
  ProveWorking(bystander);
  puppet_.Release();

  for (const char* name : {"before", "during"}) {
    const Json request = puppet_.Await(New(Reconciled(name)))["payload"];
    EXPECT_EQ(request.At("tombstone.object.data.value"), "its state") << name;
  }
}

TEST_P(SwapTest, APluginMovesToTheOtherIsolationLive) {
  HostProcess& host = Run({puppet_.Entry()});
  const std::string other = isolated() ? "none" : "process";

  puppet_.SetTag("moved");
  host.WriteConfig(ConfigWith({puppet_.Entry({{"isolation", other}})}));
  puppet_.Await(Began(DAVIT_HOOK_LEADING, {{"tag", "moved"}}));

  EXPECT_EQ(ProveWorking(puppet_)["pid"] == host.pid(), other == "none");
  EXPECT_EQ(host.PluginStatus("subject")["isolation"], other);
}

struct Footprint {
  explicit Footprint(int pid)
      : threads(ProcessEntries(pid, "task").size()), descriptors(ProcessEntries(pid, "fd").size()) {
    const std::string status = testing::ReadFile("/proc/" + std::to_string(pid) + "/status");
    const std::string field = "RssAnon:";
    heap_kib = std::stol(status.substr(status.find(field) + field.size()));
  }

  size_t threads;
  size_t descriptors;
  int64_t heap_kib = 0;
};

constexpr int64_t kAllowedGrowthKib = kSanitized ? 1'000'000 : 1'024;

TEST_F(PuppetTest, TwoHundredReloadsUnderLoadLeaveThreadsDescriptorsAndMemoryFlat) {
  constexpr int kWarmUp = 20;
  constexpr int kReloads = 200;
  const Puppet bystander("bystander", ns());
  std::vector<std::unique_ptr<Puppet>> swapped;
  for (const char* isolation : {"none", "process"}) {
    Puppet& puppet = *swapped.emplace_back(std::make_unique<Puppet>(isolation, ns(), isolation));
    puppet.DisableJournal();
    puppet.SetWatchMember("handler", true);
    puppet.OnReconcile("load-0", {Invoke(DAVIT_OP_GET, Target("load-0"))});
  }
  HostProcess& host = Run({bystander.Entry(), swapped[0]->Entry(), swapped[1]->Entry()});
  const std::jthread load([&](const std::stop_token& stop) {
    for (int i = 0; !stop.stop_requested(); ++i) {
      Put("load-" + std::to_string(i % 10), std::to_string(i));
      std::this_thread::sleep_for(std::chrono::milliseconds(20));  // Paces the load.
    }
  });
  const auto reload = [&](int round) {
    const std::string version = round % 2 == 0 ? "2" : "1";
    for (const auto& puppet : swapped) puppet->Install(version);
    host.Signal(SIGHUP);
    return Eventually([&] {
      return std::ranges::all_of(swapped, [&](const auto& puppet) {
        const Json status = host.PluginStatus(puppet->name());
        return status["version"] == version && status["state"] == "running";
      });
    });
  };

  for (int round = 0; round < kWarmUp; ++round) ASSERT_TRUE(reload(round)) << round;
  const Footprint before(host.pid());
  for (int round = 0; round < kReloads; ++round) ASSERT_TRUE(reload(round)) << round;

  // Workers and connections come and go. A leak would be a count for each reload.
  constexpr size_t kInFlux = 12;
  const Footprint after(host.pid());
  EXPECT_LE(after.threads, before.threads + kInFlux);
  EXPECT_LE(after.descriptors, before.descriptors + kInFlux);
  EXPECT_LE(after.heap_kib, before.heap_kib + kAllowedGrowthKib);
  std::cout << "threads " << before.threads << " to " << after.threads << ", descriptors "
            << before.descriptors << " to " << after.descriptors << ", anonymous KiB "
            << before.heap_kib << " to " << after.heap_kib << '\n';
  ProveWorking(bystander);
  EXPECT_EQ(RequestsOf(host, "list", "configmaps").size(), 1U);
}

}  // namespace
}  // namespace davit::test
