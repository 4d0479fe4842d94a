#include "host/net/socket_quota.h"

#include <gtest/gtest.h>

#include <future>
#include <vector>

namespace davit::net {
namespace {

std::vector<SocketQuota::Permit> TakeAll(SocketQuota& quota) {
  std::vector<SocketQuota::Permit> permits;
  while (auto permit = quota.TryAcquire()) permits.push_back(std::move(permit));
  return permits;
}

TEST(SocketQuotaTest, AQuotaTakesHalfOfTheFreeSocketsAndAtLeastOne) {
  SocketBudget budget(8);
  SocketQuota first(budget);
  SocketQuota second(budget);
  SocketQuota late(budget);
  const auto of_first = TakeAll(first);
  const auto of_second = TakeAll(second);
  const auto forced = std::to_array({first.Force(), first.Force()});
  EXPECT_EQ(of_first.size(), 4);
  EXPECT_EQ(of_second.size(), 2);
  EXPECT_EQ(TakeAll(late).size(), 1);
}

TEST(SocketQuotaTest, AWaitEndsWhenASocketIsReleasedOrTheCallTimesOut) {
  SocketBudget budget(1);
  SocketQuota quota(budget);
  SocketQuota::Permit only = quota.TryAcquire();
  auto waiter = std::async(std::launch::async, [&] { return bool{quota.Acquire(Call({}))}; });
  const CallOptions brief{.timeout = std::chrono::milliseconds(20)};
  EXPECT_EQ(quota.Acquire(Call(brief)).error().kind, base::ErrorKind::kTimedOut);
  only.reset();
  EXPECT_TRUE(waiter.get());
}

}  // namespace
}  // namespace davit::net
