#include "host/election/elector.h"

#include <gmock/gmock.h>

#include <map>

#include "host/json/json_writer.h"
#include "tests/support/fake_clock.h"

namespace davit::election {
namespace {

using namespace std::chrono_literals;
using json::JsonView;
using ::testing::ElementsAre;

// Holds one Lease. A watch passes fake time, in which scheduled changes happen.
class LeaseServer : public kube::Api {
 public:
  explicit LeaseServer(test::FakeClock& clock) : clock_(clock) {}

  void Set(const std::string& holder, int seconds = 15) {
    json::JsonWriter spec;
    spec.BeginObject().Member("holderIdentity", holder).Member("leaseDurationSeconds", seconds);
    spec.Member("renewTime", std::to_string(++version_)).Member("leaseTransitions", 4);
    spec_ = spec.Member("strategy", "kept").EndObject().Take();
  }
  void Delete() { spec_.clear(); }
  JsonView spec() const { return JsonView::Trusted(spec_); }

  base::Result<net::Response> Send(const net::Request& request,
                                   const net::CallOptions& options) override {
    requests.push_back(request.method);
    clock_.Advance(std::min(latency, options.timeout));
    if (latency >= options.timeout) return base::Error{base::ErrorKind::kTimedOut, "timed out"};
    if (request.method == "GET") return net::Response{spec_.empty() ? 404 : 200, {}, Object()};
    if (before_write) std::exchange(before_write, nullptr)();
    const JsonView body = JsonView::Trusted(request.body);
    const std::string expected = spec_.empty() ? "" : std::to_string(version_);
    if (body["metadata"]["resourceVersion"].String() != expected) return net::Response{409};
    spec_ = body["spec"].text();
    ++version_;
    return net::Response{200, {}, Object()};
  }

  base::Result<net::Response> Stream(const net::Request& request,
                                     const net::CallOptions& /*options*/,
                                     net::BodySink& sink) override {
    requests.emplace_back("WATCH");
    if (watch_status != 200) return net::Response{watch_status};
    const int seconds = std::stoi(request.target.substr(request.target.rfind('=') + 1));
    const base::TimePoint end = clock_.Now() + std::chrono::seconds(seconds);
    while (!changes.empty() && base::TimePoint(changes.begin()->first) <= end) {
      const auto change = changes.extract(changes.begin());
      clock_.Advance(base::TimePoint(change.key()) - clock_.Now());
      Set(change.mapped());
      if (!sink.OnData(R"({"type":"MODIFIED","object":)" + Object() + "}\n")) {
        return net::Response{200};
      }
    }
    clock_.Advance(end - clock_.Now());
    return net::Response{200};
  }

  std::vector<std::string> requests;
  base::Duration latency{};
  int watch_status = 200;
  std::map<base::Duration, std::string> changes;  // When, and the holder from then on.
  std::function<void()> before_write;

 private:
  std::string Object() const {
    return R"({"metadata":{"resourceVersion":")" + std::to_string(version_) + R"("},"spec":)" +
           spec_ + "}";
  }

  test::FakeClock& clock_;
  std::string spec_;
  int version_ = 0;
};

class ElectorTest : public ::testing::Test {
 protected:
  ElectorTest() { observe::SetLogLevel(observe::LogLevel::kError); }

  base::Duration Elapsed() const { return clock_.Now().time_since_epoch(); }
  void Step() { elector_.Step({}); }
  void RunUntil(base::Duration time) {
    while (Elapsed() < time) Step();
  }
  std::string Holder() const { return server_->spec()["holderIdentity"].String(); }

  test::FakeClock clock_;
  std::shared_ptr<LeaseServer> server_ = std::make_shared<LeaseServer>(clock_);
  std::shared_ptr<observe::MetricSet> metrics_ = std::make_shared<observe::MetricSet>();
  std::vector<std::shared_ptr<const Term>> terms_;
  std::vector<base::Duration> elected_at_;
  Elector elector_{server_, clock_, {.name_space = "ns"}, "me", metrics_, [this](auto term) {
                     terms_.push_back(std::move(term));
                     elected_at_.push_back(Elapsed());
                   }};
};

TEST_F(ElectorTest, CreatesAMissingLeaseAndRenewsItWithOneRequest) {
  RunUntil(6s);
  EXPECT_THAT(server_->requests, ElementsAre("GET", "POST", "PUT", "PUT"));
  EXPECT_EQ(server_->spec().text(),
            R"({"holderIdentity":"me","leaseDurationSeconds":15,)"
            R"("acquireTime":"2030-01-01T00:00:00.000000Z",)"
            R"("renewTime":"2030-01-01T00:00:04.000000Z","leaseTransitions":0})");
  EXPECT_EQ(terms_.size(), 1U);
}

TEST_F(ElectorTest, TheDeadlineCountsFromWhenTheWriteWasSent) {
  server_->latency = 3s;
  Step();
  ASSERT_THAT(elected_at_, ElementsAre(6s));
  EXPECT_EQ(clock_.Now() + terms_[0]->Remaining(), base::TimePoint(13s));
}

TEST_F(ElectorTest, AHangingRenewalEndsTheTermAtItsDeadlineAndANewTermFollows) {
  Step();
  base::Duration ended_at{};
  const std::stop_callback on_end(terms_.at(0)->ended(), [&] { ended_at = Elapsed(); });
  server_->latency = 1h;
  RunUntil(60s);
  EXPECT_EQ(ended_at, 10s);
  EXPECT_EQ(elector_.status().problem, "timed out");

  server_->latency = 0s;
  Step();
  ASSERT_EQ(terms_.size(), 2U);
  EXPECT_FALSE(terms_[0]->MayWrite());
  EXPECT_TRUE(terms_[1]->MayWrite());
  EXPECT_EQ(elector_.status().problem, "");
}

TEST_F(ElectorTest, ARenewalThatReturnsAfterAFreezeGivesNoLeadership) {
  Step();
  server_->before_write = [&] { clock_.Advance(11s); };
  Step();
  ASSERT_EQ(terms_.size(), 1U);
  EXPECT_TRUE(terms_[0]->ended().stop_requested());
}

TEST_F(ElectorTest, ANewcomerWaitsOutTheRecordsOwnDurationAndKeepsUnknownFields) {
  server_->Set("other", 100);
  RunUntil(101s);
  EXPECT_THAT(elected_at_, ElementsAre(100s));
  EXPECT_EQ(server_->spec()["leaseTransitions"].Int(), 5);
  EXPECT_EQ(server_->spec()["strategy"].String(), "kept");
}

TEST_F(ElectorTest, TakesOverOneDurationAfterTheLastRenewal) {
  server_->Set("other");
  server_->changes = {{2s, "other"}, {13s, "other"}, {20500ms, "other"}};
  RunUntil(40s);
  EXPECT_THAT(elected_at_, ElementsAre(35500ms));
}

TEST_F(ElectorTest, TakesOverTheMomentTheLeaseIsReleased) {
  server_->Set("other");
  server_->changes = {{3333ms, ""}};
  RunUntil(4s);
  EXPECT_THAT(elected_at_, ElementsAre(3333ms));
}

TEST_F(ElectorTest, PollsWhenItMayNotWatchAndAsksEverMoreRarely) {
  server_->Set("other", 1000);
  server_->watch_status = 403;
  RunUntil(300s);
  EXPECT_LT(std::ranges::count(server_->requests, "WATCH"), 16);
  server_->Set("");
  Step();
  EXPECT_THAT(elected_at_, ElementsAre(::testing::Le(304400ms)));
}

TEST_F(ElectorTest, TheLoserOfARaceStandsBy) {
  server_->Set("");
  server_->before_write = [&] { server_->Set("faster"); };
  Step();
  EXPECT_TRUE(terms_.empty());
  EXPECT_EQ(elector_.status().holder, "faster");
  EXPECT_EQ(elector_.status().problem, "");
}

TEST_F(ElectorTest, ADeletedLeaseIsMadeAgainByItsLeaderOnTheSlowPath) {
  Step();
  server_->Delete();
  RunUntil(30s);
  EXPECT_EQ(Holder(), "me");
  EXPECT_EQ(terms_.size(), 1U);
  EXPECT_THAT(observe::RenderMetrics({metrics_}),
              ::testing::HasSubstr(R"(leader_election_slowpath_total{name="davit"} 1)"));
}

TEST_F(ElectorTest, AStandbyWaitsForADeletedLeaseToExpire) {
  server_->Set("other", 100);
  Step();
  server_->Delete();
  RunUntil(101s);
  EXPECT_THAT(elected_at_, ElementsAre(100s));
}

TEST_F(ElectorTest, AfterStopContendingItRenewsButAcquiresNothing) {
  Step();
  elector_.StopContending();
  RunUntil(30s);
  EXPECT_TRUE(terms_.at(0)->MayWrite());
  server_->Set("");
  RunUntil(60s);
  EXPECT_FALSE(terms_[0]->MayWrite());
  EXPECT_EQ(Holder(), "");
}

TEST_F(ElectorTest, ReleaseEndsTheTermFirstAndOutlastsAConflict) {
  Step();
  server_->before_write = [&] {
    EXPECT_FALSE(terms_.at(0)->MayWrite());
    server_->Set("me");
  };
  elector_.Release(5s);
  EXPECT_EQ(Holder(), "");
  EXPECT_EQ(server_->spec()["leaseDurationSeconds"].Int(), 1);
}

TEST_F(ElectorTest, ReleaseLeavesAnotherHoldersLeaseAlone) {
  Step();
  server_->Set("other");
  elector_.Release(5s);
  EXPECT_EQ(Holder(), "other");
}

}  // namespace
}  // namespace davit::election
