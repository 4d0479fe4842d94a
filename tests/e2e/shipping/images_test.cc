// Plugins from a real registry, and plugins that cannot be loaded.
#include <filesystem>

#include "host/base/encoding.h"
#include "tests/e2e/level2/level2_test.h"
#include "tests/e2e/operations/support.h"
#include "tests/e2e/shipping/registry.h"
#include "tests/support/tcp_relay.h"

namespace davit::test {
namespace {

using ::testing::HasSubstr;

std::string LabelerFile() {
  return testing::ReadFile(testing::InstallPrefix() + "/lib/davit/plugins/lease-labeler.so");
}

class ImageTest : public PuppetTest {
 protected:
  Json Config(const std::string& image) const {
    return ConfigWith({LabelerFor(ns()).Set("name", "acme").Set("image", image), other_.Entry()})
        .Merge(registry_.HostSettings())
        .Set("stateDir", state_.path());
  }

  static bool Runs(const HostProcess& host, const std::string& content) {
    return Eventually([&] {
      const Json plugin = host.PluginStatus("acme");
      return plugin["sha256"] == base::Sha256Hex(content) && plugin["state"] == "running";
    });
  }

  std::vector<std::filesystem::directory_entry> Stored() const {
    return {std::filesystem::directory_iterator(state_ / "images"), {}};
  }

  Registry registry_{/*with_password=*/true};
  const testing::TempDir state_;
  Puppet other_{"other", ns()};
  const std::string first_ = LabelerFile();
  const std::string second_ = first_ + "2";
};

TEST_F(ImageTest, ANewDigestUpgradesLiveAndWrongContentIsRefused) {
  HostProcess& host = StartHost({.config = Config(registry_.Push(first_))});
  ASSERT_TRUE(Runs(host, first_));
  EXPECT_TRUE(LabelsAHolder(client(), ns()));

  const Json upgraded = Config(registry_.Push(second_));
  testing::WriteFile(registry_.FileOf(second_), first_ + "3");
  host.WriteConfig(upgraded);
  ASSERT_TRUE(Eventually([&] { return !host.Status().At("reload.message").AsString().empty(); }));
  EXPECT_THAT(host.Status().At("reload.message").AsString(), HasSubstr("and not sha256:"));
  EXPECT_EQ(host.Metric("davit_config_last_reload_successful"), 0);
  EXPECT_EQ(client().List({"v1", "Event", ns()}, "", "reason=ReloadRefused").size(), 1);
  EXPECT_TRUE(Runs(host, first_));

  testing::WriteFile(registry_.FileOf(second_), second_);
  ASSERT_TRUE(Runs(host, second_));
  EXPECT_TRUE(Eventually([&] { return host.Status().At("reload.successful").AsBool(); }));
  EXPECT_EQ(Stored().size(), 1);
}

TEST_F(ImageTest, ARestartNeedsNoRegistryUnlessTheStoredFileIsDamaged) {
  const Json config = Config(registry_.Push(first_));
  HostProcess& first = StartHost({.config = config});
  ASSERT_TRUE(Runs(first, first_));
  registry_.Stop();
  first.Terminate();
  HostProcess& second = StartHost({.config = config});
  ASSERT_TRUE(Runs(second, first_));
  second.Terminate();

  testing::WriteFile(Stored().at(0).path(), second_);
  HostProcess& third = StartHost({.config = config});
  AwaitState(third, "acme", "failed");
  AwaitState(third, "other", "running");
  registry_.Start();
  EXPECT_TRUE(Runs(third, first_));
}

TEST_F(ImageTest, ASilentRegistryHoldsBackNoOtherPluginAndNoReload) {
  TcpRelay silent(registry_.host());
  silent.SetMode(TcpRelay::Mode::kStall);
  Json config = Config(silent.address() + "/acme@sha256:" + std::string(64, 'a'));
  HostProcess& host = StartHost({.config = config});
  AwaitState(host, "other", "running");
  config.Edit("plugins").Append(LabelerFor(ns()));
  host.WriteConfig(config);
  AwaitState(host, "lease-labeler", "running");
  EXPECT_FALSE(host.PluginStatus("acme")["ready"].AsBool());
  EXPECT_EQ(host.Terminate(), 0);
}

TEST_F(ImageTest, APullThatAReloadBeganLeavesTheHostServingAndARollbackNeedsNoRegistry) {
  const Json first = Config(registry_.Push(first_));
  HostProcess& host = StartHost({.config = first});
  ASSERT_TRUE(Runs(host, first_));
  TcpRelay silent(registry_.host());
  silent.SetMode(TcpRelay::Mode::kStall);
  const std::string unreachable = silent.address() + "/acme@sha256:" + std::string(64, 'a');
  Json config = Config(unreachable);
  config.Edit("plugins").Append(LabelerFor(ns()).Set("image", unreachable));
  host.WriteConfig(config);
  AwaitState(host, "lease-labeler", "starting");
  EXPECT_EQ(host.Get("/servingz").status, 200);

  registry_.Stop();
  host.WriteConfig(first);
  EXPECT_TRUE(Eventually([&] { return host.Status().At("reload.successful").AsBool(); }));
  EXPECT_EQ(Stored().size(), 1);
}

TEST_F(ImageTest, TheCommandsWorkFromAReference) {
  Json config = Config(registry_.Push(first_));
  EXPECT_THAT(Davit({"rbac", "-n", "a", "-o", "helm-values"}, config).out, HasSubstr("\"nodes\""));
  EXPECT_FALSE(std::filesystem::exists(state_ / "images"));
  config.Erase("registryAuthFile");
  EXPECT_THAT(Davit({"check"}, config).err, HasSubstr("registryAuthFile is not set"));
  config.Erase("registries");
  EXPECT_THAT(Davit({"check"}, config).err, HasSubstr("unknown authority"));
}

TEST_F(PuppetTest, APinnedFileMustHaveItsSumAndAShadowingFileIsWarnedOf) {
  const testing::TempDir folder;
  folder.Write("lease-labeler.so", LabelerFile() + "other");
  Json config = ConfigWith({LabelerFor("a").Set("sha256", base::Sha256Hex(LabelerFile()))});
  EXPECT_EQ(Davit({"check"}, config).status, 0);
  const testing::CommandResult shadowed =
      Davit({"check"}, config.Set("pluginDirs", Json::Array({folder.path()})));
  EXPECT_EQ(shadowed.status, 2);
  EXPECT_THAT(shadowed.err, HasSubstr("takes the place of the installed plugin"));
  EXPECT_THAT(shadowed.err, HasSubstr("but sha256 demands"));
}

TEST_F(PuppetTest, WithSkipAnInvalidPluginStopsNoOtherButANewMistakeRefusesAReload) {
  const Json no_image = {{"name", "nodeca-daemon"}};
  EXPECT_EQ(Davit({"check"}, ConfigWith({no_image})).status, 0);
  EXPECT_THAT(Davit({"check", "--start"}, ConfigWith({no_image})).err,
              HasSubstr("config.image: is required"));

  Json config = ConfigWith({no_image, {{"name", "missing"}}, LabelerFor(ns())})
                    .Set("onInvalidPlugin", "skip");
  HostProcess& host = StartHost({.config = config});
  AwaitState(host, "lease-labeler", "running");
  EXPECT_EQ(host.PluginStatus("missing")["state"], "failed");
  EXPECT_THAT(host.PluginStatus("nodeca-daemon")["message"].AsString(), HasSubstr("is required"));
  EXPECT_EQ(host.Get("/readyz").status, 503);
  EXPECT_EQ(host.Get("/servingz").status, 200);
  const auto wait = [&](const std::string& timeout) {
    return testing::RunCommand({testing::DavitProgram(), "wait", "-c", host.config_file(),
                                "--address", host.address(), "--timeout", timeout});
  };
  EXPECT_THAT(wait("0s").err, HasSubstr("missing is failed"));

  host.WriteConfig(config.Set("plugins[2].workers", 3));
  ASSERT_TRUE(host.WaitForLog({"config reloaded"}));
  host.WriteConfig(config.Set("plugins[2].name", "lease-labler"));
  ASSERT_TRUE(host.WaitForLog({"reload refused", "lease-labler"}));
  EXPECT_EQ(host.PluginStatus("lease-labeler")["state"], "running");
  host.WriteConfig(ConfigWith({LabelerFor(ns())}));
  EXPECT_EQ(wait("90s").status, 0);
}

}  // namespace
}  // namespace davit::test
