#include "host/kube/throttle.h"

#include <gtest/gtest.h>

#include "tests/support/fake_clock.h"

namespace davit::kube {
namespace {

using namespace std::chrono_literals;

class ThrottleTest : public ::testing::Test {
 protected:
  // Starts as many of `wanted` requests as need no wait.
  static std::vector<Throttle::RequestScope> Start(Throttle& throttle, size_t wanted) {
    const net::CallOptions no_time{.timeout = 0s};
    std::vector<Throttle::RequestScope> started;
    while (started.size() < wanted) {
      auto request = throttle.BeginRequest(net::Call(no_time));
      if (!request) break;
      started.push_back(std::move(*request));
    }
    return started;
  }
  static size_t LimitOf(Throttle& throttle) { return Start(throttle, 100).size(); }

  static void Refuse(Throttle& throttle, size_t requests) {
    for (auto& request : Start(throttle, requests)) {
      throttle.NoteRefusal(false);
      request.reset();
    }
  }

  test::FakeClock clock_;
  observe::MetricSet metrics_;
  Throttle::Group group_{clock_};
  Throttle busy_{group_, Throttle::Rank::kOrdinary, metrics_};
  Throttle quiet_{group_, Throttle::Rank::kOrdinary, metrics_};
  Throttle election_{group_, Throttle::Rank::kFirst, metrics_};
};

TEST_F(ThrottleTest, RequestsThatAreRefusedTogetherHalveTheLimitOnce) {
  Refuse(busy_, 64);
  EXPECT_EQ(LimitOf(busy_), 32);
  Refuse(busy_, 32);
  EXPECT_EQ(LimitOf(busy_), 16);
  EXPECT_EQ(LimitOf(quiet_), 100);
}

TEST_F(ThrottleTest, TheLimitGrowsEachSecondAndEndsAfterThirty) {
  Refuse(busy_, 16);
  clock_.Advance(1s);
  busy_.NoteSuccess();
  busy_.NoteSuccess();
  EXPECT_EQ(LimitOf(busy_), 10);
  clock_.Advance(29s);
  EXPECT_EQ(LimitOf(busy_), 100);
}

TEST_F(ThrottleTest, OnlyABusierTransportIsMadeToGiveWay) {
  EXPECT_FALSE(election_.MakeRoom(1s));
  const auto calls = std::to_array({busy_.BeginCall(), busy_.BeginCall(), quiet_.BeginCall()});
  EXPECT_FALSE(busy_.MakeRoom(1s));
  quiet_.NoteRefusal(true);
  EXPECT_TRUE(quiet_.MakeRoom(1s));
  EXPECT_EQ(LimitOf(busy_), 0);
  EXPECT_EQ(LimitOf(quiet_), 100);
  clock_.Advance(1s);
  EXPECT_EQ(LimitOf(busy_), 1);
}

TEST_F(ThrottleTest, AllGiveWayToTheElectionWhichIsNeverSlowed) {
  const auto calls = std::to_array({busy_.BeginCall(), busy_.BeginCall(), quiet_.BeginCall()});
  Refuse(election_, 1);
  EXPECT_TRUE(election_.MakeRoom(1s));
  EXPECT_EQ(LimitOf(busy_) + LimitOf(quiet_), 0);
  EXPECT_EQ(LimitOf(election_), 100);
}

}  // namespace
}  // namespace davit::kube
