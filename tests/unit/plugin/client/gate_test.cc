#include "host/plugin/client/gate.h"

#include <gtest/gtest.h>

#include "host/plugin/abi/api_status.h"
#include "tests/support/fake_clock.h"

namespace davit::plugin {
namespace {

using namespace std::chrono_literals;

class CountingApi : public kube::Api {
 public:
  base::Result<net::Response> Send(const net::Request& /*request*/,
                                   const net::CallOptions& options) override {
    if (!options.may_send()) return base::Error{base::ErrorKind::kWithheld};
    ++sent;
    in_flight();
    if (options.cancel.stop_requested()) return base::Error{base::ErrorKind::kCancelled};
    return net::Response{200};
  }

  base::Result<net::Response> Stream(const net::Request& request, const net::CallOptions& options,
                                     net::BodySink& /*sink*/) override {
    return Send(request, options);
  }

  int sent = 0;
  std::function<void()> in_flight = [] {};
};

class GateTest : public ::testing::Test {
 protected:
  davit_status Call(const char* method) {
    try {
      gate_.CallApi(caller_, {.method = method});
      return DAVIT_OK;
    } catch (const base::StatusError& error) {
      return StatusOf(error.kind());
    }
  }

  test::FakeClock clock_;
  const std::shared_ptr<CountingApi> api_ = std::make_shared<CountingApi>();
  const std::shared_ptr<election::Term> term_ =
      std::make_shared<election::Term>(clock_, clock_.Now() + 10s);
  Telemetry telemetry_{"p", clock_};
  // One request at once, and the next after 20 s.
  Gate gate_{{.client = {0.05, 1}}, {}, api_, nullptr, telemetry_, clock_};
  const std::shared_ptr<LeaderContext> leader_ = std::make_shared<LeaderContext>(term_);
  CallContext caller_{.leader = leader_.get()};
};

TEST_F(GateTest, PastTheDeadlineOnlyReadsPassEvenIfNobodyHasEndedTheTerm) {
  clock_.Advance(10s);
  EXPECT_EQ(Call("PATCH"), DAVIT_NOT_LEADER);
  EXPECT_EQ(Call("GET"), DAVIT_OK);
  EXPECT_EQ(api_->sent, 1);
}

TEST_F(GateTest, AWriteThatWaitsPastTheDeadlineIsNotSent) {
  EXPECT_EQ(Call("PATCH"), DAVIT_OK);
  EXPECT_EQ(Call("PATCH"), DAVIT_NOT_LEADER);
  EXPECT_EQ(api_->sent, 1);
}

TEST_F(GateTest, AWriteInFlightIsCancelledWhenTheTermEnds) {
  api_->in_flight = [this] { term_->End(); };
  EXPECT_EQ(Call("PATCH"), DAVIT_CANCELLED);
}

}  // namespace
}  // namespace davit::plugin
