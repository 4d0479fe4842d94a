#include "host/manager/shutdown.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/unit/reload/rollout_fixture.h"

namespace davit::manager {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::ElementsAre;

// It is also the election, whose calls it records among the plugins' hooks.
class ShutdownTest : public reload::RolloutFixture, private election::Election {
 protected:
  void Stop(base::Duration timeout = 25s) {
    Shutdown(*registry_, this, timeout, clock_, dependencies_.wait_for_progress);
  }

  // Whether an entry can still be changed.
  bool IsRegistryOpen() {
    reload::Entry entry = registry_->entries().at("a");
    entry.note += "x";
    registry_->Promote(entry);
    return registry_->entries().at("a").note == entry.note;
  }

  std::function<void()> on_stop_contending_ = [] {};
  std::optional<base::Duration> release_timeout_;

 private:
  election::LeaderStatus status() const override { return {}; }
  void RenewNow() override {}

  void StopContending() override {
    script_.Call("stop contending");
    on_stop_contending_();
  }

  void Release(base::Duration timeout) override {
    script_.Call("release");
    release_timeout_ = timeout;
  }
};

TEST_F(ShutdownTest, ItStopsContendingClosesTheRegistryDrainsAndThenReleasesTheLease) {
  script_.Block("a@1 reconcile");
  Lead({"a@1"});
  on_stop_contending_ = [this] {
    EXPECT_TRUE(IsRegistryOpen());
    EXPECT_THAT(States(), ElementsAre("a@1 running"));
  };
  after_time_passes_ = [this] {
    EXPECT_FALSE(IsRegistryOpen());
    EXPECT_THAT(States(), ElementsAre("a@1 draining"));
    EXPECT_TRUE(registry_->instances().at(0)->status().may_write);
    script_.Resume();
  };
  Stop();
  EXPECT_THAT(script_.TakeCalls(),
              ElementsAre("stop contending", "a@1 not_leading", "a@1 stop", "release"));
  EXPECT_EQ(Elapsed(), 1s);
  EXPECT_EQ(release_timeout_, 5s);
}

TEST_F(ShutdownTest, OneReconcileThatDoesNotReturnLeavesTheLeaseToExpire) {
  script_.Block("a@1 reconcile");
  Lead({"a@1", "b@1"});
  Stop(25s);
  EXPECT_THAT(script_.TakeCalls(), ElementsAre("stop contending", "b@1 not_leading", "b@1 stop"));
  EXPECT_EQ(Elapsed(), 23s);
}

TEST_F(ShutdownTest, AStopHookThatDoesNotReturnStillLetsTheLeaseGoWithinTheTimeout) {
  Lead({"a@1"});
  script_.Block("a@1 stop");
  Stop(3s);
  EXPECT_EQ(Elapsed(), 2400ms);
  EXPECT_EQ(release_timeout_, 300ms);
}

TEST_F(ShutdownTest, AnIsolatedReconcileIsKilledAtItsOwnTimeoutAndTheLeaseIsReleased) {
  options_ = {.isolation = plugin::Isolation::kProcess, .reconcile_timeout = 10s};
  script_.Block("a@1 reconcile");
  Lead({"a@1"});
  Stop(25s);
  EXPECT_EQ(Elapsed(), 10s);
  EXPECT_THAT(script_.TakeCalls(), Contains("release"));
}

TEST_F(ShutdownTest, ItAlsoStopsTheInstancesOfARolloutThatIsNotCommitted) {
  ASSERT_EQ(Reload({"a@1"}), "");
  Stop();
  EXPECT_THAT(script_.TakeCalls(),
              ElementsAre("a@1 start", "stop contending", "a@1 stop", "release"));
}

TEST_F(ShutdownTest, WithoutAnElectionItOnlyDrains) {
  Lead({"a@1"});
  Shutdown(*registry_, nullptr, 25s, clock_, dependencies_.wait_for_progress);
  EXPECT_THAT(script_.TakeCalls(), ElementsAre("a@1 not_leading", "a@1 stop"));
  EXPECT_EQ(Elapsed(), 0s);
}

}  // namespace
}  // namespace davit::manager
