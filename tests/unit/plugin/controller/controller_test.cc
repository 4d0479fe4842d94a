#include "host/plugin/controller/controller.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <barrier>
#include <thread>

#include "tests/support/fake_clock.h"

namespace davit::plugin {
namespace {

using namespace std::chrono_literals;
using queue::Priority;
using ::testing::HasSubstr;
using Kind = Outcome::Kind;

class ControllerTest : public ::testing::Test {
 protected:
  std::vector<std::jthread> StartWorkers(size_t count, const std::function<void()>& reconcile) {
    std::vector<std::jthread> threads(count);
    for (std::jthread& thread : threads) {
      thread = std::jthread([this, reconcile](const std::stop_token& stop) {
        while (const auto job = controller_.Take(stop)) {
          reconcile();
          controller_.Finish(*job, {});
        }
      });
    }
    return threads;
  }

  test::FakeClock clock_;
  Controller controller_{"c", std::make_shared<Telemetry>("p", clock_), clock_};
};

TEST_F(ControllerTest, ManyWorkersNeverHoldOneKeyAtOnceAndMissNoAdd) {
  constexpr int kAdds = 20000;
  std::atomic<int> holders = 0;
  std::atomic<int> overlaps = 0;
  std::atomic<int> added = 0;
  std::atomic<int> seen = 0;
  const auto workers = StartWorkers(4, [&] {
    overlaps += holders++;
    seen = added.load();
    --holders;
    seen.notify_all();
  });
  while (added++ < kAdds - 1) controller_.Enqueue("a", Priority::kHigh);
  controller_.Enqueue("a", Priority::kHigh);
  for (int last = seen; last != kAdds; last = seen) seen.wait(last);
  EXPECT_EQ(overlaps, 0);
}

TEST_F(ControllerTest, ItForgetsOnlyTheWorkOfOtherShards) {
  controller_.SetFilter([](std::string_view key) { return key == "own"; });
  for (const char* key : {"own", "other"}) {
    controller_.Enqueue(key, Priority::kHigh);
    controller_.AddTombstone({.key = key, .uid = key});
  }
  clock_.Advance(1s);
  EXPECT_TRUE(controller_.Forget(clock_.Now()));
  controller_.SetFilter(nullptr);
  EXPECT_EQ(controller_.status().queue.high_depth, 2);
  EXPECT_EQ(controller_.StatusOf("other").state, KeyStatus::State::kIdle);
  EXPECT_EQ(controller_.ShardsWithDeletes(64, clock_.Now()),
            base::ShardBits().set(base::ShardOf("own", 64)));
}

TEST_F(ControllerTest, EachNewKeyWakesAWorkerOfItsOwn) {
  constexpr int kWorkers = 4;
  constexpr int kRounds = 200;
  std::barrier all_hold_a_key(kWorkers + 1);
  std::atomic<int> runs = 0;
  const auto workers = StartWorkers(kWorkers, [&] {
    ++runs;
    all_hold_a_key.arrive_and_wait();
  });
  for (int round = 0; round < kRounds; ++round) {
    for (int key = 0; key < kWorkers; ++key) {
      controller_.Enqueue(std::to_string(key), Priority::kHigh);
    }
    all_hold_a_key.arrive_and_wait();
  }
  EXPECT_EQ(runs, kWorkers * kRounds);
}

TEST_F(ControllerTest, AKeyThatAWorkerLeavesBehindWakesAnother) {
  for (int round = 0; round < 200; ++round) {
    std::stop_source stop;
    controller_.Enqueue("a", Priority::kHigh);
    const Job job = controller_.Take(stop.get_token()).value();
    std::atomic<int> runs = 0;
    const auto other = StartWorkers(1, [&] {
      ++runs;
      runs.notify_all();
    });
    std::this_thread::sleep_for(round * 1us);  // In some rounds, the other is asleep by then.
    if (round % 2 == 0) {
      controller_.GiveBack(job);
    } else {
      stop.request_stop();
      controller_.Finish(job, {.kind = Kind::kRequeue});
      EXPECT_FALSE(controller_.Take(stop.get_token()));
    }
    runs.wait(0);
    EXPECT_EQ(runs, 1);
  }
}

TEST_F(ControllerTest, EachFailingKeyIsListedUpToACapUntilItSucceeds) {
  const auto run = [&](const std::string& key, Kind kind) {
    controller_.Enqueue(key, Priority::kHigh);
    controller_.Finish(controller_.TryTake().value(), {.kind = kind, .message = "of " + key});
  };
  run("first", Kind::kTerminal);
  for (int key = 0; key < 30; ++key) run(std::to_string(key), Kind::kError);
  run("0", Kind::kDone);

  const ControllerStatus status = controller_.status();
  EXPECT_EQ(status.failing_key_count, 30);
  ASSERT_EQ(status.failing_keys.size(), ControllerStatus::kMaxListedKeys);
  EXPECT_EQ(status.failing_keys[0].message, "of first");
  EXPECT_TRUE(status.failing_keys[0].terminal);
  EXPECT_EQ(status.failing_keys[1].key, "1");
}

TEST_F(ControllerTest, ATombstoneThatIsRenewedWhileItIsCheckedRunsAgain) {
  const auto add = [&](const char* object) {
    controller_.AddTombstone({.key = "a", .object = object, .uid = "u", .may_be_live = true});
  };
  add("left the selector");
  const Job job = controller_.TryTake().value();
  EXPECT_EQ(controller_.status().running_keys.at(0).key, "a (deleted)");
  add("deleted");
  controller_.Finish(job, {.kind = Kind::kSkipped});

  EXPECT_EQ(controller_.TryTake().value().tombstone->object, "deleted");
}

TEST_F(ControllerTest, MetricsCountEachResultAndTime) {
  const auto run = [&](const char* key, base::Duration took, const Outcome& outcome) {
    controller_.Enqueue(key, Priority::kHigh);
    clock_.Advance(1s);
    const Job job = controller_.TryTake().value();
    clock_.Advance(took);
    controller_.Finish(job, outcome);
  };
  run("a", 0s, {});
  run("b", 250ms, {.kind = Kind::kRequeue, .requeue_after = 1h});
  run("c", 500ms, {.kind = Kind::kTerminal});
  run("d", 2min, {.kind = Kind::kError, .panicked = true});
  run("d", 1s, {.kind = Kind::kInterrupted});

  for (int scrape = 0; scrape < 2; ++scrape) {
    std::vector<std::shared_ptr<const observe::MetricSet>> sets;
    controller_.Collect(1, sets);
    const std::string text = observe::RenderMetrics(sets);
    for (const char* line : {
             R"(reconcile_total{controller="c",plugin="p",result="success"} 1)",
             R"(reconcile_total{controller="c",plugin="p",result="requeue_after"} 1)",
             R"(reconcile_total{controller="c",plugin="p",result="requeue"} 0)",
             R"(reconcile_total{controller="c",plugin="p",result="error"} 2)",
             R"(runtime_reconcile_errors_total{controller="c",plugin="p"} 2)",
             R"(terminal_reconcile_errors_total{controller="c",plugin="p"} 1)",
             R"(reconcile_panics_total{controller="c",plugin="p"} 1)",
             R"(reconcile_time_seconds_bucket{controller="c",plugin="p",le="0.2"} 1)",
             R"(reconcile_time_seconds_bucket{controller="c",plugin="p",le="0.25"} 2)",
             R"(reconcile_time_seconds_bucket{controller="c",plugin="p",le="60"} 3)",
             R"(reconcile_time_seconds_bucket{controller="c",plugin="p",le="+Inf"} 4)",
             R"(reconcile_time_seconds_sum{controller="c",plugin="p"} 120.75)",
             R"(work_duration_seconds_bucket{controller="c",name="c",plugin="p",le="1"} 3)",
             R"(queue_duration_seconds_bucket{controller="c",name="c",plugin="p",le="0.1"} 0)",
             R"(queue_duration_seconds_bucket{controller="c",name="c",plugin="p",le="1"} 4)",
             R"(queue_duration_seconds_sum{controller="c",name="c",plugin="p"} 4)",
         }) {
      EXPECT_THAT(text, HasSubstr(std::string(line) + '\n'));
    }
  }
}

}  // namespace
}  // namespace davit::plugin
