#include "host/base/bell.h"

#include <gtest/gtest.h>

#include <thread>

namespace davit::base {
namespace {

using namespace std::chrono_literals;

// A wait for a bell that has rung ends at once, and any other lasts its time.
bool EndsEarly(Bell& bell, Duration longest) {
  const auto start = std::chrono::steady_clock::now();
  bell.Wait(longest);
  return std::chrono::steady_clock::now() - start < longest;
}

TEST(BellTest, ARingBeforeTheWaitEndsThatWaitOnly) {
  const auto bell = std::make_shared<Bell>();
  Bell::Ring(bell);
  EXPECT_TRUE(EndsEarly(*bell, 1min));
  EXPECT_FALSE(EndsEarly(*bell, 10ms));
}

TEST(BellTest, AHeldRingComesWhenTheOutermostHoldEnds) {
  const auto bell = std::make_shared<Bell>();
  {
    const Bell::Hold outer;
    {
      const Bell::Hold inner;
      Bell::Ring(bell);
    }
    std::jthread([&] { EXPECT_FALSE(EndsEarly(*bell, 10ms)); }).join();
  }
  EXPECT_TRUE(EndsEarly(*bell, 1min));
}

TEST(BellTest, AThreadThatWaitsKeepsNobodyElseWaiting) {
  const auto bell = std::make_shared<Bell>();
  const Bell::Hold hold;
  Bell::Ring(bell);
  Bell().Wait(1ms);
  std::jthread([&] { EXPECT_TRUE(EndsEarly(*bell, 1min)); }).join();
}

TEST(BellTest, AHoldDoesNotSilenceOtherThreads) {
  const auto bell = std::make_shared<Bell>();
  const Bell::Hold hold;
  const std::jthread ringer([&] { Bell::Ring(bell); });
  EXPECT_TRUE(EndsEarly(*bell, 1min));
}

}  // namespace
}  // namespace davit::base
