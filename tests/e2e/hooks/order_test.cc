// One script, run on the test kit and on a real host: a plugin must see the same hooks in both.
#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "davit/testing/plugin_rig.h"
#include "tests/support/isolation_test.h"

namespace davit::testing {
namespace {

// Runs the plugin of hook_journal.cc, and changes its ConfigMaps and its leadership.
class HookScript {
 public:
  virtual ~HookScript() = default;

 protected:
  void RunScript() {
    Set("a", "1");
    Set("work", "1");
    Start();
    Expect({"start", "add a:1", "leading", "reconcile work:1"});

    Set("a", "2");
    Expect({"update a:2"});
    Set("work", "2");
    Expect({"reconcile work:2"});
    Set("b", "1");
    Expect({"add b:1"});

    SetLeading(false);
    Expect({"not leading"});
    // A standby runs handlers, but no reconcile.
    Set("work", "3");
    Set("work", "4");
    Delete("b");
    Expect({"delete b:1"});

    SetLeading(true);
    Expect({"leading", "reconcile work:4"});

    // A new term reconciles even what has not changed.
    SetLeading(false);
    Expect({"not leading"});
    SetLeading(true);
    Expect({"leading", "reconcile work:4"});

    Stop();
    Expect({"not leading", "stop"});
  }

  Json Settings(const std::string& name_space) const {
    return {{"namespace", name_space}, {"file", folder_ / "journal"}};
  }

 private:
  virtual void Start() = 0;
  virtual void Set(const std::string& name, const std::string& value) = 0;
  virtual void Delete(const std::string& name) = 0;
  virtual void SetLeading(bool leading) = 0;
  virtual void Stop() = 0;
  // Lets the hooks that are due run, where they do not by themselves.
  virtual void Settle() {}

  // Waits for these hooks, which must be the only ones since the last call.
  void Expect(const std::vector<std::string>& hooks) {
    if (::testing::Test::HasFailure()) return;  // Every later wait would time out too.
    for (const std::string& hook : hooks) expected_ += hook + "\n";
    Settle();
    std::string journal;
    EXPECT_TRUE(Eventually([&] {
      journal = ReadFile(folder_ / "journal");
      return journal == expected_ || !expected_.starts_with(journal);
    }));
    EXPECT_EQ(journal, expected_);
  }

  TempDir folder_;
  std::string expected_;
};

class RigOrderTest : public ::testing::Test, public HookScript {
  void Start() override { rig_->Start(); }
  void Set(const std::string& name, const std::string& value) override {
    rig_->Put(kConfigMaps,
              Ref("v1", "ConfigMap", "default", name).With({{"data", {{"value", value}}}}));
  }
  void Delete(const std::string& name) override { rig_->Delete(kConfigMaps, {"default", name}); }
  void SetLeading(bool leading) override { rig_->SetLeading(leading); }
  void Stop() override { rig_.reset(); }
  void Settle() override {
    if (rig_) rig_->Settle();
  }

  std::unique_ptr<PluginRig> rig_ =
      std::make_unique<PluginRig>(RigOptions{.path = HOOK_JOURNAL, .config = Settings("default")});
};

TEST_F(RigOrderTest, HooksRunInTheOrderOfTheScript) { RunScript(); }

class HostOrderTest : public test::IsolationTest, public HookScript {
  void Start() override {
    Json config = ConfigWith({{{"name", "journal"},
                               {"path", HOOK_JOURNAL},
                               {"isolation", GetParam()},
                               {"config", Settings(ns())}}});
    // Only SetLeading ends a term, and the host soon notices.
    config.Edit("leaderElection") = {
        {"leaseDuration", "20m"}, {"renewDeadline", "15m"}, {"retryPeriod", "100ms"}};
    host_ = &StartHost({.config = config});
  }
  void Set(const std::string& name, const std::string& value) override {
    client().Apply(Ref("v1", "ConfigMap", ns(), name).With({{"data", {{"value", value}}}}));
  }
  void Delete(const std::string& name) override {
    client().Delete({"v1", "ConfigMap", ns(), name});
  }
  void SetLeading(bool leading) override {
    client().Patch({"coordination.k8s.io/v1", "Lease", ns(), "davit"},
                   {{"spec", {{"holderIdentity", leading ? "" : "another-host"}}}});
  }
  void Stop() override { EXPECT_EQ(host_->Terminate(), 0); }

  HostProcess* host_ = nullptr;
};

TEST_P(HostOrderTest, HooksRunInTheOrderOfTheScript) { RunScript(); }

DAVIT_TEST_BOTH_ISOLATIONS(HostOrderTest);

}  // namespace
}  // namespace davit::testing
