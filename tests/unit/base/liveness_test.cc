#include "host/base/liveness.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "host/base/wakeup.h"

namespace davit::base {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

std::vector<std::string> StalledAfter(std::chrono::seconds time) {
  return MonitoredLoop::Stalled(MonitoredLoop::Clock::now() + time);
}

TEST(MonitoredLoopTest, ALoopIsStalledOnceItsHeartbeatIsOverdue) {
  {
    const MonitoredLoop loop("a");
    MonitoredLoop::Heartbeat(1h);
    EXPECT_THAT(StalledAfter(1h), IsEmpty());
    EXPECT_THAT(StalledAfter(1h + 31s), ElementsAre("a"));

    Wakeup wakeup;
    wakeup.Signal();
    wakeup.Wait(1h);
    EXPECT_THAT(StalledAfter(31s), ElementsAre("a"));
  }
  EXPECT_THAT(StalledAfter(2h), IsEmpty());
}

}  // namespace
}  // namespace davit::base
