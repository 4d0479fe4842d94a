#include "host/plugin/hooks.h"

#include <gtest/gtest.h>

#include "tests/support/fake_clock.h"

namespace davit::plugin {
namespace {

using namespace std::chrono_literals;
using Kind = Outcome::Kind;

// Each of its hooks does `meanwhile`, and then ends as the host's answer to "am I cancelled?".
struct AskingRunner : Runner {
  HookResult Call(const HookRequest& /*request*/, OperationSink& operations) override {
    meanwhile();
    std::string reply;
    return {operations.Invoke(DAVIT_OP_CHECK_CANCELLED, "", reply)};
  }

  std::function<void()> meanwhile;
};

class HooksTest : public ::testing::Test {
 protected:
  Controller& controller() const { return *services_.heritage.controllers[0]; }

  std::optional<Kind> Reconcile(std::function<void()> meanwhile = [] {}) {
    runner_.meanwhile = std::move(meanwhile);
    controller().Enqueue("a", queue::Priority::kHigh);
    const Job job = controller().TryTake().value();
    const std::optional<Outcome> outcome = hooks_.Reconcile(seat_, 0, job);
    if (!outcome) return std::nullopt;
    controller().Finish(job, *outcome);
    return outcome->kind;
  }

  void Overrun() {
    clock_.Advance(1min);
    hooks_.CancelOverdue();
  }

  test::FakeClock clock_;
  Services services_{{.name = "p", .reconcile_timeout = 1min},
                     *ParseManifest(R"({"name":"p","version":"1","controllers":[{"name":"c"}]})"),
                     {std::make_shared<Telemetry>("p", clock_)},
                     clock_};
  const std::shared_ptr<Mandate> mandate_ =
      std::make_shared<Mandate>(std::make_shared<election::Term>(clock_, base::TimePoint::max()));
  AskingRunner runner_;
  Hooks hooks_{services_};
  Hooks::Seat seat_{hooks_, runner_, mandate_};
};

TEST_F(HooksTest, AnOverrunCancelsOnlyItsOwnReconcile) {
  EXPECT_EQ(Reconcile([&] { Overrun(); }), Kind::kError);
  EXPECT_EQ(Reconcile(), Kind::kDone);
  Overrun();
  EXPECT_EQ(Reconcile(), Kind::kDone);
}

TEST_F(HooksTest, TheEndOfTheMandateCancelsThisReconcileAndTheNextEvenAfterAnOverrun) {
  EXPECT_EQ(Reconcile([&] { Overrun(); }), Kind::kError);
  EXPECT_EQ(Reconcile([&] { mandate_->End(); }), Kind::kInterrupted);
  EXPECT_EQ(Reconcile(), Kind::kInterrupted);
}

TEST_F(HooksTest, RevokingGivesTheKeyBackOnceAndStartsNothingMore) {
  const auto revoke_twice = [&] {
    hooks_.Revoke();
    hooks_.Revoke();
  };
  EXPECT_EQ(Reconcile(revoke_twice), std::nullopt);
  EXPECT_EQ(controller().status().queue.high_depth, 1);
  EXPECT_NE(Reconcile([] { ADD_FAILURE() << "the plugin was called"; }), Kind::kDone);
}

}  // namespace
}  // namespace davit::plugin
