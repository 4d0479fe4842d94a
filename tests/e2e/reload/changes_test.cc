// How a running host notices changes, what it does about them, and which it refuses.
#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "host/base/encoding.h"
#include "tests/fixtures/puppet/puppet_test.h"
#include "tests/support/api_proxy.h"

namespace davit::test {
namespace {

namespace fs = std::filesystem;

using ::testing::IsEmpty;
using testing::ReadFile;
using ::testing::SizeIs;

// The parameter is the way in which a file gets its new content.
class ChangeDetectionTest : public PuppetTest, public ::testing::WithParamInterface<std::string> {
 protected:
  void Publish(const fs::path& file, const std::string& content) {
    if (GetParam() == "InPlace") {
      std::ofstream(file, std::ios::binary) << content;
    } else if (GetParam() == "RenamedOver") {
      testing::WriteFile(file, content);
    } else {
      PublishAsAVolumeDoes(file, content);
    }
  }

  Puppet puppet_{"subject", ns()};

 private:
  // The file is a link into ..data, and from the second time on only ..data changes.
  void PublishAsAVolumeDoes(const fs::path& file, const std::string& content) {
    const fs::path folder = file.parent_path();
    const auto link = [&](const fs::path& target, const fs::path& name) {
      fs::create_symlink(target, folder / "..new");
      fs::rename(folder / "..new", name);
    };
    const std::string generation = "..generation-" + std::to_string(++generations_);
    testing::WriteFile(folder / generation / file.filename(), content);
    link(generation, folder / "..data");
    if (!fs::is_symlink(file)) link("..data" / file.filename(), file);
  }

  int generations_ = 0;
};
INSTANTIATE_TEST_SUITE_P(Ways, ChangeDetectionTest,
                         ::testing::Values("InPlace", "RenamedOver", "ThroughASymlink"),
                         [](const auto& way) { return way.param; });

TEST_P(ChangeDetectionTest, AChangedConfigIsAppliedWithoutASignal) {
  HostProcess& host = Run({puppet_.Entry()});
  Json config = Json::Parse(ReadFile(host.config_file()));

  for (const char* tag : {"second", "third!"}) {  // Of one size, which must not hide a change.
    puppet_.SetTag(tag);
    config.Edit("plugins") = Json::Array({puppet_.Entry()});
    Publish(host.config_file(), config.Dump());
    puppet_.Await(Began(DAVIT_HOOK_LEADING, {{"tag", tag}}));
  }

  EXPECT_EQ(ProveWorking(puppet_)["tag"], "third!");
}

TEST_P(ChangeDetectionTest, AChangedPluginFileIsLoadedWithoutASignal) {
  HostProcess& host = Run({puppet_.Entry()});

  for (const char* version : {"2", "1"}) {
    const size_t earlier = puppet_.Journal(Began(DAVIT_HOOK_LEADING)).size();
    Publish(puppet_.file(), Puppet::Build(version));
    ASSERT_TRUE(
        Eventually([&] { return puppet_.Journal(Began(DAVIT_HOOK_LEADING)).size() > earlier; }));

    EXPECT_EQ(ProveWorking(puppet_)["version"], version);
    const std::string sha256 = base::Sha256Hex(Puppet::Build(version));
    EXPECT_EQ(host.PluginStatus("subject")["sha256"], sha256);
    EXPECT_EQ(host.PluginStatus("subject")["version"], version);
    EXPECT_EQ(host.Metric("davit_plugin_info", {{"sha256", sha256}, {"version", version}}), 1);
    EXPECT_EQ(host.Metric("davit_plugin_info"), 1);
  }
}

// Runs `subject_` beside a bystander that no change may disturb.
class ReloadTest : public PuppetTest {
 protected:
  HostProcess& RunBoth() { return Run({bystander_.Entry(), subject_.Entry()}); }

  Json ConfigOf(const Json& subject) const { return ConfigWith({bystander_.Entry(), subject}); }

  static void Reload(HostProcess& host, const Json& config) {
    host.WriteConfig(config);
    host.Signal(SIGHUP);
  }

  void ExpectUndisturbed(const Puppet& puppet) {
    ProveWorking(puppet);
    EXPECT_THAT(puppet.Journal(Began(DAVIT_HOOK_LEADING)), SizeIs(1));
    EXPECT_THAT(puppet.Journal(Began(DAVIT_HOOK_NOT_LEADING)), IsEmpty());
  }

  Puppet bystander_{"bystander", ns()};
  Puppet subject_{"subject", ns()};
};

TEST_F(ReloadTest, SighupReloadsAndLeavesAloneWhatHasNotChanged) {
  HostProcess& host = RunBoth();

  host.Signal(SIGHUP);

  EXPECT_TRUE(Eventually(
      [&] { return host.Metric("davit_config_reloads_total", {{"result", "success"}}) == 1; }));
  ExpectUndisturbed(subject_);
  EXPECT_THAT(subject_.Journal(Began(DAVIT_HOOK_START)), SizeIs(1));
}

TEST_F(ReloadTest, EnablingReconfiguringUpgradingAndDisablingCostNoListAndNoLeadership) {
  Put("early");
  HostProcess& host = Run({bystander_.Entry()});
  const testing::Ref lease("coordination.k8s.io/v1", "Lease", ns(), "davit");
  const Json term = client().Get(lease)["spec"];

  Reload(host, ConfigOf(subject_.Entry()));
  subject_.Await(Reconciled("early"));
  subject_.SetTag("reconfigured");
  Reload(host, ConfigOf(subject_.Entry()));
  subject_.Await(Reconciled("early", {{"tag", "reconfigured"}}));
  subject_.Install("2");
  subject_.Await(Reconciled("early", {{"version", "2"}}));
  Reload(host, ConfigOf(subject_.Entry({{"enabled", false}})));
  subject_.Await(Began(DAVIT_HOOK_STOP, {{"version", "2"}}));

  ExpectUndisturbed(bystander_);
  EXPECT_THAT(RequestsOf(host, "list", "configmaps"), SizeIs(1));
  for (const char* member : {"holderIdentity", "acquireTime", "leaseTransitions"}) {
    EXPECT_EQ(client().Get(lease)["spec"][member], term[member]) << member;
  }
}

TEST_F(ReloadTest, UpgradingAnInformersOnlyUserDoesNotRelistIt) {
  HostProcess& host = Run({subject_.Entry()});

  subject_.Install("2");
  subject_.Await(Began(DAVIT_HOOK_LEADING, {{"version", "2"}}));

  ProveWorking(subject_);
  EXPECT_THAT(RequestsOf(host, "list", "configmaps"), SizeIs(1));
}

TEST_F(ReloadTest, WiderFieldsCostOneListAndNarrowerOnesNone) {
  client().Create(ConfigMap("wide").With({{"data", {{"value", "1"}, {"extra", "2"}}}}));
  const Json read = {{"watch", 0}, {"namespace", ns()}, {"name", "wide"}};
  subject_.OnReconcile("wide", {Invoke(DAVIT_OP_CACHE_GET, read)});
  HostProcess& host = RunBoth();
  const auto data_seen_with = [&](const std::string& tag, const Json& path) {
    subject_.SetTag(tag);
    subject_.SetWatchMember("fields", Json::Array({path}));
    Reload(host, ConfigOf(subject_.Entry()));
    return subject_.Await({{"event", "result"}, {"tag", tag}}).At("payload.data");
  };

  EXPECT_EQ(data_seen_with("wider", Json::Array({"data"})), (Json{{"value", "1"}, {"extra", "2"}}));
  EXPECT_EQ(data_seen_with("narrower", Json::Array({"data", "extra"})), (Json{{"extra", "2"}}));

  ExpectUndisturbed(bystander_);
  EXPECT_THAT(RequestsOf(host, "list", "configmaps"), SizeIs(2));
}

TEST_F(ReloadTest, AnInformerThatNobodyNeedsStopsAndIsFreed) {
  client().Create(testing::Ref("v1", "Secret", ns(), "held").With());
  subject_.SetWatchMember("resource", "secrets");
  ApiProxy proxy(cluster().kubeconfig());
  HostProcess& host = StartHost({.config = ConfigOf(subject_.Entry())}, {.server = proxy.url()});
  subject_.Await(Reconciled("held"));
  ASSERT_TRUE(Eventually([&] { return proxy.OpenWatches("secrets") == 1; }));
  ASSERT_GT(host.Metric("davit_cache_bytes", {{"resource", "secrets"}}), 0);

  Reload(host, ConfigWith({bystander_.Entry()}));

  EXPECT_TRUE(Eventually([&] { return proxy.OpenWatches("secrets") == 0; }));
  EXPECT_TRUE(Eventually([&] { return host.Status()["caches"].size() == 1; }));
  EXPECT_EQ(host.FindMetric("davit_cache_bytes", {{"resource", "secrets"}}), std::nullopt);
  ExpectUndisturbed(bystander_);
}

TEST_F(ReloadTest, ADisabledPluginsMetricsGoAway) {
  subject_.manifest().Edit("metrics") =
      Json::Array({{{"name", "own_total"}, {"type", "counter"}, {"help", "Its own."}}});
  subject_.OnReconcile("counted",
                       {Invoke(DAVIT_OP_METRIC, {{"metric", 0}, {"action", "add"}, {"value", 1}}),
                        Invoke(DAVIT_OP_GET, Target("counted"))});
  HostProcess& host = RunBoth();
  Put("counted");
  subject_.Await(Reconciled("counted"));
  const auto series_of = [&](const std::string& plugin) {
    std::vector<std::string> names;
    for (testing::Sample& sample : host.Metrics()) {
      if (sample.labels["plugin"] == plugin) names.push_back(sample.name);
    }
    return names;
  };
  ASSERT_THAT(series_of("subject"), ::testing::IsSupersetOf({"own_total", "workqueue_depth"}));

  Reload(host, ConfigOf(subject_.Entry({{"enabled", false}})));

  EXPECT_TRUE(Eventually([&] { return series_of("subject").empty(); }))
      << ::testing::PrintToString(series_of("subject"));
  EXPECT_THAT(series_of("bystander"), ::testing::Contains("workqueue_depth"));
  EXPECT_EQ(host.PluginStatus("subject"), nullptr);
}

TEST_F(ReloadTest, TheLogLevelChangesWithoutRestartingAPlugin) {
  subject_.OnReconcile("", {Invoke(DAVIT_OP_LOG, {{"level", "debug"}, {"message", "whisper"}})});
  HostProcess& host = RunBoth();
  ProveWorking(subject_);
  ASSERT_THAT(host.LogLines({"whisper"}), IsEmpty());

  Reload(host, ConfigOf(subject_.Entry()).Set("log.level", "debug"));

  EXPECT_TRUE(Eventually([&] {
    ProveWorking(subject_);
    return !host.LogLines({"whisper"}).empty();
  }));
  ExpectUndisturbed(subject_);
}

class RefusedReloadTest : public ReloadTest {
 protected:
  static double Successful(const HostProcess& host) {
    return host.FindMetric("davit_config_last_reload_successful").value_or(-1);
  }

  void ExpectRefusal(HostProcess& host, const std::vector<std::string>& message_parts) {
    const auto says_why = [&] {
      const std::string message = host.Status().At("reload.message").AsString();
      return std::ranges::all_of(message_parts, [&](const std::string& part) {
        return message.find(part) != std::string::npos;
      });
    };
    ASSERT_TRUE(Eventually(says_why)) << host.Status()["reload"];
    EXPECT_EQ(host.Status().At("reload.successful"), false);
    EXPECT_EQ(Successful(host), 0);
    EXPECT_TRUE(host.WaitForLog(message_parts));
    EXPECT_EQ(host.Get("/readyz").status, 200);
    ExpectUndisturbed(subject_);
    ExpectUndisturbed(bystander_);
  }
};

TEST_F(RefusedReloadTest, ABadConfigChangesNothingUntilItIsFixed) {
  HostProcess& host = RunBoth();
  ASSERT_EQ(Successful(host), 1);

  Reload(host, "plugins: [");
  ExpectRefusal(host, {"config.yaml"});
  Reload(host, ConfigOf(subject_.Entry({{"wrokers", 3}})));
  ExpectRefusal(host, {"wrokers"});
  Reload(host, ConfigOf(subject_.Entry({{"config", {{"script", Json::Array({1})}}}})));
  ExpectRefusal(host, {"script"});
  fs::remove(host.config_file());
  ExpectRefusal(host, {"No such file"});

  Reload(host, ConfigOf(subject_.Entry()));
  EXPECT_TRUE(Eventually([&] { return Successful(host) == 1; }));
  ExpectUndisturbed(subject_);
}

TEST_F(RefusedReloadTest, AGoodChangeIsNotAppliedBesideABadOne) {
  HostProcess& host = RunBoth();

  bystander_.SetTag("good change");
  Reload(host, ConfigOf(subject_.Entry({{"path", "missing.so"}})));

  ExpectRefusal(host, {"missing.so"});
}

TEST_F(RefusedReloadTest, AHalfWrittenPluginIsRefusedAndLoadedOnceItIsWhole) {
  HostProcess& host = RunBoth();
  const std::string build = Puppet::Build("2");
  std::ofstream file(subject_.file(), std::ios::binary);

  file << build.substr(0, build.size() / 2) << std::flush;
  ExpectRefusal(host, {"puppet.so", "truncated"});
  file << build.substr(build.size() / 2) << std::flush;

  subject_.Await(Began(DAVIT_HOOK_LEADING, {{"version", "2"}}));
  EXPECT_TRUE(Eventually([&] { return Successful(host) == 1; }));
}

TEST_F(RefusedReloadTest, APluginFileThatCannotBeLoadedLeavesTheOldVersionRunning) {
  HostProcess& host = RunBoth();

  testing::WriteFile(subject_.file(), ReadFile(FixtureFile("crash_on_load")));
  ExpectRefusal(host, {"puppet.so", "SIGSEGV"});
  testing::WriteFile(subject_.file(), ReadFile(FixtureFile("future_level")));
  ExpectRefusal(host, {"puppet.so", "level 99"});
  fs::remove(subject_.file());
  ExpectRefusal(host, {"puppet.so", "no such file"});
}

TEST_F(RefusedReloadTest, AVersionThatFailsToStartLeavesTheOldOneRunning) {
  subject_.On(DAVIT_HOOK_START, "", {Step("fail", {{"version", "2"}})});
  HostProcess& host = RunBoth();

  subject_.Install("2");

  ExpectRefusal(host, {"subject", "told to fail"});
}

TEST_F(RefusedReloadTest, ASettingThatNeedsARestartIsNamed) {
  HostProcess& host = RunBoth();
  const testing::ReservedPort other_port;

  Reload(host, ConfigOf(subject_.Entry()).Set("leaderElection.name", "another"));
  ExpectRefusal(host, {"leaderElection", "restart"});
  Reload(host, ConfigOf(subject_.Entry()).Set("server.address", other_port.address()));
  ExpectRefusal(host, {"server.address", "restart"});
}

}  // namespace
}  // namespace davit::test
