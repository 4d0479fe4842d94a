#include "host/os/thread_pool.h"

#include <gtest/gtest.h>

#include <latch>

namespace davit::os {
namespace {

TEST(ThreadPoolTest, AStuckJobHoldsUpOnlyItsThreadAndTheQueueIsBounded) {
  struct Latches {
    std::latch begun{2};
    std::latch released{1};
    std::latch third_ran{1};
  };
  const auto latches = std::make_shared<Latches>();
  ThreadPool pool("test", /*most_threads=*/2, /*most_waiting=*/2);
  for (int i = 0; i < 2; ++i) {
    ASSERT_TRUE(pool.Submit([latches] {
      latches->begun.count_down();
      latches->released.wait();
    }));
  }
  latches->begun.wait();
  EXPECT_TRUE(pool.Submit([latches] { latches->third_ran.count_down(); }));
  EXPECT_TRUE(pool.Submit([] {}));
  EXPECT_FALSE(pool.Submit([] {}));
  latches->released.count_down();
  latches->third_ran.wait();
}

}  // namespace
}  // namespace davit::os
