#include "host/cache/batcher.h"

#include <gtest/gtest.h>

#include "tests/support/fake_clock.h"

namespace davit::cache {
namespace {

using namespace std::chrono_literals;

class BatcherTest : public ::testing::Test {
 protected:
  // The pause after `events` that woke nobody, and were read together after `elapsed`.
  base::Duration After(base::Duration elapsed, int events, size_t bytes_each = 500) {
    clock_.Advance(elapsed);
    for (int i = 0; i < events; ++i) batcher_.OnEvent(bytes_each, false);
    return batcher_.NextPause();
  }

  void StartBatching() {
    for (int i = 0; i < 7; ++i) EXPECT_EQ(After(4ms, 1), 0ms);
    EXPECT_EQ(After(4ms, 1), 20ms);
  }

  test::FakeClock clock_;
  Batcher batcher_{clock_, 20ms};
};

TEST_F(BatcherTest, ADenseRunIsBatchedUntilAnEventWakesAPlugin) {
  StartBatching();
  EXPECT_EQ(After(20ms, 5), 20ms);
  batcher_.OnEvent(500, true);
  EXPECT_EQ(After(20ms, 50), 0ms);
  StartBatching();
}

TEST_F(BatcherTest, ASparseStreamIsNeverHeldUp) {
  for (int i = 0; i < 100; ++i) EXPECT_EQ(After(15ms, 1), 0ms);
  for (int i = 0; i < 4; ++i) After(15ms, 1);
  StartBatching();
  EXPECT_EQ(After(1s, 1), 0ms);
}

TEST_F(BatcherTest, OneThinBatchDoesNotEndADenseRunButAFewDo) {
  StartBatching();
  EXPECT_EQ(After(20ms, 1), 20ms);
  EXPECT_EQ(After(90ms, 1), 20ms);
  int more = 0;
  while (more < 100 && After(90ms, 1) > 0ms) ++more;
  EXPECT_LT(more, 4);
}

TEST_F(BatcherTest, OneEventMeetsOnePauseHoweverManyPiecesItComesIn) {
  StartBatching();
  EXPECT_EQ(After(20ms, 0), 0ms);
}

TEST_F(BatcherTest, PausesShrinkSoThatTheSocketNeverFills) {
  StartBatching();
  EXPECT_EQ(After(20ms, 12, 8 << 10U), 10ms);
  EXPECT_EQ(After(10ms, 3, 1 << 20U), 0ms);
}

TEST_F(BatcherTest, ALongestPauseOfZeroTurnsItOff) {
  Batcher off(clock_, 0ms);
  clock_.Advance(10ms);
  for (int i = 0; i < 100; ++i) off.OnEvent(100, false);
  EXPECT_EQ(off.NextPause(), 0ms);
}

}  // namespace
}  // namespace davit::cache
