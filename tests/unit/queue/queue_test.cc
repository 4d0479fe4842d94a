#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "host/base/token_bucket.h"
#include "host/queue/hot_loop_limiter.h"
#include "host/queue/work_queue.h"
#include "host/queue/write_rate_limiter.h"
#include "tests/support/fake_clock.h"
#include "tests/support/json_generator.h"

namespace davit::queue {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

// client-go's queue, with no regard for speed.
struct Model {
  void Add(const std::string& key) {
    if (dirty.insert(key).second && !running.contains(key)) line.push_back(key);
  }

  void AddAt(const std::string& key, base::TimePoint due) {
    const auto known = std::find_if(timers.begin(), timers.end(),
                                    [&](const auto& timer) { return timer.second == key; });
    if (known != timers.end() && known->first <= due) return;
    if (known != timers.end()) timers.erase(known);
    timers.emplace(due, key);
  }

  // A timer that the key has already is brought forward.
  void AddAtOnce(const std::string& key, base::TimePoint now) {
    const bool timed =
        std::ranges::any_of(timers, [&](const auto& timer) { return timer.second == key; });
    if (timed) {
      AddAt(key, now);
    } else {
      Add(key);
    }
  }

  std::string Take(base::TimePoint now) {
    for (; !timers.empty() && timers.begin()->first <= now; timers.erase(timers.begin())) {
      Add(timers.begin()->second);
    }
    if (line.empty()) return "";
    std::string key = line.front();
    line.pop_front();
    dirty.erase(key);
    running.insert(key);
    return key;
  }

  void Done(const std::string& key, bool failed, base::TimePoint now) {
    running.erase(key);
    if (failed) AddAt(key, now + 5ms * (1U << failures[key]));
    failures[key] = failed ? failures[key] + 1 : 0;
    if (dirty.contains(key)) line.push_back(key);
  }

  std::list<std::string> line;
  std::set<std::string> dirty;
  std::set<std::string> running;
  std::multimap<base::TimePoint, std::string> timers;
  std::map<std::string, int> failures;
};

RC_GTEST_PROP(WorkQueuePropertyTest, BehavesAsTheModel, ()) {
  base::TimePoint now;
  WorkQueue queue;
  Model model;
  std::vector<Item> taken;
  for (int step = 0; step < 60; ++step) {
    const std::string key = test::AnyOf({"a", "b", "c"});
    const auto time = 1ms * (1 + test::AnyBelow(20));
    const int action = test::AnyBelow(5);
    if (action == 0) {
      queue.Add(key, Priority::kHigh, now);
      model.Add(key);
    } else if (action == 1) {
      queue.Add(key, Priority::kHigh, now, time);
      model.AddAt(key, now + time);
    } else if (action == 2) {
      now += time;
    } else if (action == 3 || taken.empty()) {
      const Item item = queue.TryTake(now).value_or(Item());
      RC_ASSERT(item.key == model.Take(now));
      RC_ASSERT(item.failures == model.failures[item.key]);
      if (!item.key.empty()) taken.push_back(item);
    } else {
      std::swap(taken[test::AnyBelow(taken.size())], taken.back());
      const bool failed = test::AnyBelow(2) == 0;
      const bool again = !failed && test::AnyBelow(2) == 0;
      queue.Done(taken.back(), again ? Requeue{.again = 0s} : Requeue{.retry = failed}, now);
      if (again) model.AddAtOnce(taken.back().key, now);
      model.Done(taken.back().key, failed, now);
      taken.pop_back();
    }
    RC_ASSERT(queue.stats(now).high_depth == model.line.size());
  }
}

class WorkQueueTest : public ::testing::Test {
 protected:
  std::vector<std::string> RunAll(const Requeue& requeue = {}) {
    std::vector<std::string> keys;
    while (const auto item = queue_.TryTake(now_)) {
      keys.push_back(item->key);
      queue_.Done(*item, requeue, now_);
    }
    return keys;
  }

  base::TimePoint now_;
  WorkQueue queue_;
};

TEST_F(WorkQueueTest, HighPriorityGoesFirstButLowPriorityGetsEveryFourthTurn) {
  for (const char* key : {"low1", "low2", "promoted"}) queue_.Add(key, Priority::kLow, now_);
  for (const char* key : {"a", "b", "promoted", "c"}) queue_.Add(key, Priority::kHigh, now_);
  queue_.Add("a", Priority::kLow, now_);
  EXPECT_THAT(RunAll(), ElementsAre("a", "b", "promoted", "low1", "c", "low2"));
}

TEST_F(WorkQueueTest, AKeyThatTheFilterRejectsWaitsUncountedUntilAnotherAcceptsIt) {
  std::string rejected = "b";
  queue_.Add("b1", Priority::kLow, now_);
  queue_.SetFilter(
      [&](const std::string& key) { return rejected.find(key[0]) == std::string::npos; });
  for (const char* key : {"a", "b1", "b2", "b3", "c"}) queue_.Add(key, Priority::kHigh, now_);
  EXPECT_EQ(queue_.stats(now_).high_depth, 2);
  rejected = "bc";
  EXPECT_THAT(RunAll(), ElementsAre("a"));
  EXPECT_EQ(queue_.NextDue(), std::nullopt);

  EXPECT_EQ(queue_.Drop([](const std::string& key, auto) { return key == "b2"; }), 1);
  queue_.SetFilter(nullptr);
  EXPECT_THAT(RunAll(), ElementsAre("b1", "b3", "c"));
}

TEST_F(WorkQueueTest, ADeleteCountsUntilItsKeyHasRunWithoutFailing) {
  queue_.Add("a", Priority::kHigh, now_);
  queue_.NoteDelete("a", now_);
  EXPECT_TRUE(queue_.DeletedBefore(now_).empty());
  RunAll({.retry = true});
  now_ += 1s;
  EXPECT_THAT(queue_.DeletedBefore(now_), ElementsAre("a"));
  RunAll({.again = 1h});
  EXPECT_TRUE(queue_.DeletedBefore(now_).empty());
}

TEST_F(WorkQueueTest, TheRetryDelayDoublesFromFiveMillisecondsToAThousandSeconds) {
  EXPECT_EQ(RetryDelay(0), 5ms);
  EXPECT_EQ(RetryDelay(3), 40ms);
  EXPECT_EQ(RetryDelay(18), 1000s);
  EXPECT_EQ(RetryDelay(1000), 1000s);
}

TEST_F(WorkQueueTest, AKeyInCrashBackoffIgnoresNewAddsUntilItEnds) {
  queue_.Add("a", Priority::kHigh, now_);
  RunAll({.retry = true, .backoff = 1s});
  queue_.Add("a", Priority::kHigh, now_);
  now_ += 999ms;
  EXPECT_THAT(RunAll(), IsEmpty());
  now_ += 1ms;
  EXPECT_THAT(RunAll({.retry = true, .backoff = 1h}), ElementsAre("a"));
  queue_.EndBackoffs(now_);
  EXPECT_THAT(RunAll(), ElementsAre("a"));
}

TEST_F(WorkQueueTest, ABackoffAlsoHoldsAKeyThatIsAddedAfterItsRunHasEnded) {
  queue_.Add("a", Priority::kHigh, now_);
  RunAll({.backoff = 1s});
  queue_.ForgetEndedBackoffs(now_);
  queue_.Add("a", Priority::kHigh, now_);
  EXPECT_THAT(RunAll(), IsEmpty());
  now_ += 1s;
  EXPECT_THAT(RunAll(), ElementsAre("a"));
}

TEST_F(WorkQueueTest, DropsOnlyKeysThatNobodyHasAddedLately) {
  queue_.Add("old", Priority::kHigh, now_);
  queue_.Add("timed", Priority::kHigh, now_, 1h);
  queue_.Add("renewed", Priority::kLow, now_);
  now_ += 1min;
  queue_.Add("renewed", Priority::kLow, now_);
  EXPECT_EQ(queue_.Drop([&](const auto& /*key*/, auto added) { return added < now_; }), 2);
  now_ += 2h;
  EXPECT_THAT(RunAll(), ElementsAre("renewed"));
}

TEST_F(WorkQueueTest, AFullQueueRefusesOnlyNewKeys) {
  WorkQueue small(1);
  EXPECT_TRUE(small.Add("a", Priority::kLow, now_));
  EXPECT_FALSE(small.Add("b", Priority::kHigh, now_));
  EXPECT_TRUE(small.Add("a", Priority::kHigh, now_));
}

TEST_F(WorkQueueTest, ARunThatIsAskedForAtOnceReplacesALaterOne) {
  queue_.Add("a", Priority::kHigh, now_);
  const Item item = queue_.TryTake(now_).value();
  queue_.Add("a", Priority::kHigh, now_, 1h);
  queue_.Done(item, {.again = 0s}, now_);
  EXPECT_THAT(RunAll(), ElementsAre("a"));
  now_ += 1h;
  EXPECT_THAT(RunAll(), IsEmpty());
}

class HotLoopLimiterTest : public ::testing::Test {
 protected:
  // A run that writes, and whose echo comes after it.
  HotLoopLimiter::Wake WriteAndEcho() {
    const std::string version = std::to_string(++version_);
    limiter_.Begin("a");
    limiter_.Finish("a", {{"pods/p", version}}, {});
    return limiter_.OnChange("a", version).value_or(HotLoopLimiter::Wake{.delay = -1s});
  }

  void UseUpFreeRuns() {
    for (int i = 1; i < HotLoopLimiter::kFreeRuns; ++i) EXPECT_EQ(WriteAndEcho().delay, 0s);
  }

  HotLoopLimiter limiter_;
  int version_ = 0;
};

TEST_F(HotLoopLimiterTest, SlowsAKeyMoreAndMoreAndNamesWhatItWrites) {
  UseUpFreeRuns();
  const auto first = WriteAndEcho();
  const auto second = WriteAndEcho();
  EXPECT_EQ(first.delay, 100ms);
  EXPECT_EQ(first.object, "pods/p");
  EXPECT_EQ(second.delay, 200ms);
}

TEST_F(HotLoopLimiterTest, RecognizesAnOwnWriteWhoseEventArrivesBeforeItsReply) {
  UseUpFreeRuns();
  WriteAndEcho();
  for (const auto& [seen, delay] : {std::pair("100", 200ms), {"another", 0ms}}) {
    limiter_.Begin("a");
    EXPECT_EQ(limiter_.OnChange("a", seen), std::nullopt);
    EXPECT_EQ(limiter_.Finish("a", {{"pods/p", "100"}}, {})
                  .value_or(HotLoopLimiter::Wake{.delay = -1s})
                  .delay,
              delay);
  }
}

TEST_F(HotLoopLimiterTest, ARunWithoutAWriteEndsTheStreak) {
  UseUpFreeRuns();
  limiter_.Finish("a", {}, {});
  UseUpFreeRuns();
}

TEST_F(HotLoopLimiterTest, WritesThatWakeNobodyBuildNoStreak) {
  for (int i = 0; i < 2 * HotLoopLimiter::kFreeRuns; ++i) {
    limiter_.Begin("a");
    limiter_.Finish("a", {{"pods/p", std::to_string(++version_)}}, {});
  }
  UseUpFreeRuns();
}

class WriteRateLimiterTest : public ::testing::Test {
 protected:
  // How many runs fit into a minute, if each begins 4 ms after the last ended, or as it is allowed.
  int RunsInAMinute(const std::function<std::pair<std::string, ObjectWrite>(int)>& run) {
    int runs = 0;
    for (const auto end = now_ + 1min; now_ < end; ++runs) {
      const auto [key, write] = run(runs);
      const auto limit = limiter_.Finish(key, {write, write}, now_);
      now_ += std::max<base::Duration>(4ms, limit ? limit->delay : 0s);
    }
    return runs;
  }

  base::TimePoint now_ = base::TimePoint(1h);
  WriteRateLimiter limiter_;
};

TEST_F(WriteRateLimiterTest, AKeyThatKeepsUndoingAChangeRunsOnceASecondAfterItsBurst) {
  const auto undo = [](int run) {
    return std::pair("a", ObjectWrite{"o", std::to_string(run), 7});
  };
  EXPECT_NEAR(RunsInAMinute(undo), 20 + 60, 2);
  EXPECT_NEAR(RunsInAMinute(undo), 60, 1);
  now_ += WriteRateLimiter::kBurst;
  EXPECT_NEAR(RunsInAMinute(undo), 20 + 60, 2);
}

TEST_F(WriteRateLimiterTest, AKeyThatKeepsWritingSomethingNewRunsFiveTimesASecond) {
  EXPECT_NEAR(RunsInAMinute([](int run) {
                return std::pair("a", ObjectWrite{"o", std::to_string(run), size_t(run) + 1});
              }),
              100 + 300, 2);
}

TEST_F(WriteRateLimiterTest, ManyKeysManyObjectsAndWritesThatChangeNothingAreNoLoop) {
  constexpr int kUnlimited = 15'000;
  EXPECT_EQ(RunsInAMinute([](int run) {
              return std::pair(std::to_string(run), ObjectWrite{"o", std::to_string(run), 7});
            }),
            kUnlimited);
  EXPECT_EQ(RunsInAMinute([](int run) {
              return std::pair("a", ObjectWrite{std::to_string(run), std::to_string(run), 7});
            }),
            kUnlimited);
  EXPECT_EQ(RunsInAMinute([](int) { return std::pair("a", ObjectWrite{"o", "1", 7}); }),
            kUnlimited);
}

TEST(TokenBucketTest, AllowsABurstAndThenItsRate) {
  test::FakeClock clock;
  base::TokenBucket bucket(clock, 10, 2);
  EXPECT_TRUE(bucket.TryTake());
  EXPECT_EQ(bucket.Reserve(), 0s);
  EXPECT_FALSE(bucket.TryTake());
  EXPECT_EQ(bucket.Reserve(), 100ms);
  clock.Advance(200ms);
  EXPECT_TRUE(bucket.TryTake());
}

}  // namespace
}  // namespace davit::queue
