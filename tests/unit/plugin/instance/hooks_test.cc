#include "host/plugin/instance/hooks.h"

#include <gtest/gtest.h>

#include "tests/support/fake_clock.h"

namespace davit::plugin {
namespace {

using namespace std::chrono_literals;
using Kind = Outcome::Kind;

// Each call does `in_flight`, and fails if that cancels it.
struct SlowApi : kube::Api {
  base::Result<net::Response> Send(const net::Request& /*request*/,
                                   const net::CallOptions& options) override {
    in_flight();
    if (options.cancel.stop_requested()) return base::Error{base::ErrorKind::kCancelled, "ended"};
    return net::Response{.status = 200, .body = "{}"};
  }
  base::Result<net::Response> Stream(const net::Request& request, const net::CallOptions& options,
                                     net::BodySink& /*sink*/) override {
    return Send(request, options);
  }

  std::function<void()> in_flight;
};

// Each of its hooks makes one write, and ends as that does.
struct WritingRunner : Runner {
  HookResult Call(const HookRequest& /*request*/, OperationSink& operations) override {
    ++calls;
    std::string reply;
    return {operations.Invoke(DAVIT_OP_CREATE, R"({"version":"v1","resource":"pods","object":{}})",
                              reply)};
  }

  int calls = 0;
};

class HooksTest : public ::testing::Test {
 protected:
  Controller& controller() const { return *context_.retained.controllers[0]; }

  Kind Reconcile(std::function<void()> during_its_write = [] {}) {
    api_->in_flight = std::move(during_its_write);
    controller().Enqueue("a", queue::Priority::kHigh);
    const Job job = controller().TryTake().value();
    return hooks_.Reconcile(runner_, *leader_, 0, job).kind;
  }

  void Overrun() {
    clock_.Advance(1min);
    hooks_.CancelOverdue();
  }

  test::FakeClock clock_;
  const std::shared_ptr<SlowApi> api_ = std::make_shared<SlowApi>();
  InstanceContext context_{
      {.name = "p", .reconcile_timeout = 1min},
      *ParseManifest(R"({"name":"p","version":"1","controllers":[{"name":"c"}],)"
                     R"("permissions":[{"resource":"pods","verbs":["create"]}]})"),
      {std::make_shared<Telemetry>("p", clock_), api_},
      clock_};
  const std::shared_ptr<LeaderContext> leader_ = std::make_shared<LeaderContext>(
      std::make_shared<election::Term>(clock_, base::TimePoint::max()));
  WritingRunner runner_;
  Hooks hooks_{context_};
};

TEST_F(HooksTest, AnOverrunCancelsOnlyItsOwnReconcile) {
  EXPECT_EQ(Reconcile([&] { Overrun(); }), Kind::kError);
  EXPECT_EQ(Reconcile(), Kind::kDone);
  Overrun();
  EXPECT_EQ(Reconcile(), Kind::kDone);
}

TEST_F(HooksTest, TheEndOfLeadershipCancelsAWriteInFlight) {
  EXPECT_EQ(Reconcile([&] { leader_->End(); }), Kind::kInterrupted);
}

TEST_F(HooksTest, TheEndOfLeadershipCancelsThisReconcileAndTheNextEvenAfterAnOverrun) {
  EXPECT_EQ(Reconcile([&] { Overrun(); }), Kind::kError);
  EXPECT_EQ(Reconcile([&] { leader_->End(); }), Kind::kInterrupted);
  EXPECT_EQ(Reconcile(), Kind::kInterrupted);
}

TEST_F(HooksTest, RevokingGivesTheKeyBackOnceAndStartsNothingMore) {
  const auto revoke_twice = [&] {
    hooks_.Revoke();
    hooks_.Revoke();
  };
  EXPECT_EQ(Reconcile(revoke_twice), Kind::kInterrupted);
  EXPECT_EQ(controller().status().queue.high_depth, 1);
  EXPECT_NE(Reconcile(), Kind::kDone);
  EXPECT_EQ(runner_.calls, 1);
}

}  // namespace
}  // namespace davit::plugin
