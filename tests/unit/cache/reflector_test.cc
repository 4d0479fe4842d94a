#include "host/cache/reflector.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <deque>

#include "tests/unit/cache/recorder.h"

namespace davit::cache {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

struct Reply {
  int status = 200;
  std::string body;
  base::Duration takes{};
  std::optional<base::ErrorKind> error;  // After the body, or with status 0 instead of it.
  net::Headers headers;
};

class ScriptedApi : public kube::Api {
 public:
  explicit ScriptedApi(test::FakeClock& clock) : clock_(clock) {}

  base::Result<net::Response> Send(const net::Request& /*request*/,
                                   const net::CallOptions& /*options*/) override {
    return net::Response{200, {}, R"({"resources":[{"name":"pods","kind":"Pod"}]})"};
  }

  base::Result<net::Response> Stream(const net::Request& request, const net::CallOptions& options,
                                     net::BodySink& sink) override {
    targets.push_back(request.target);
    timeout = options.timeout;
    const Reply reply = replies.front();
    if (replies.size() > 1) replies.pop_front();
    if (reply.status == 200) {
      sink.OnOpen();
      sink.OnData(reply.body);
    }
    clock_.Advance(reply.takes);
    if (reply.error) return base::Error{*reply.error, "broken"};
    return net::Response{reply.status, reply.headers, reply.status == 200 ? "" : reply.body};
  }

  std::deque<Reply> replies;  // The last one repeats.
  std::vector<std::string> targets;
  base::Duration timeout{};

 private:
  test::FakeClock& clock_;
};

Reply Page(std::string_view version, std::string_view items, std::string_view next = "") {
  return {.body = fmt::format(
              R"({{"metadata":{{"resourceVersion":"{}","continue":"{}"}},"items":[{}]}})", version,
              next, items)};
}

Reply Event(std::string_view type, std::string_view object) {
  return {.body = fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, object), .takes = 30s};
}

constexpr const char* kExpired = R"({"kind":"Status","code":410,"reason":"Expired"})";

class ReflectorTest : public ::testing::Test {
 protected:
  ReflectorTest() {
    reflector_.Step({});
    Step({Page("5", Pod("a", "4"))});
    cache_.recorder.Take();
  }

  // Returns the last request's target.
  std::string Step(std::deque<Reply> replies) {
    api_.replies = std::move(replies);
    pause_ = reflector_.Step({});
    cache_.clock.Advance(pause_);
    return api_.targets.back();
  }

  size_t TriesInAMinute(const Reply& reply) {
    api_.targets.clear();
    for (const auto end = cache_.clock.Now() + 1min; cache_.clock.Now() < end;) Step({reply});
    return api_.targets.size();
  }

  Cache cache_;
  ScriptedApi api_{cache_.clock};
  Reflector reflector_{*cache_.informer, api_, cache_.clock, {}};
  base::Duration pause_{};
};

TEST_F(ReflectorTest, ResumesFromTheLastEventOrBookmarkWithinADeadline) {
  EXPECT_THAT(Step({Event("MODIFIED", Pod("a", "6"))}), HasSubstr("watch=1&resourceVersion=5&"));
  EXPECT_THAT(Step({Event("BOOKMARK", R"({"metadata":{"resourceVersion":"8"}})")}),
              HasSubstr("resourceVersion=6&"));
  EXPECT_THAT(Step({{.takes = 30s}}), HasSubstr("resourceVersion=8&"));
  EXPECT_EQ(pause_, 0s);
  EXPECT_GE(api_.timeout, 25s);
  EXPECT_LE(api_.timeout, 35s);
}

TEST_F(ReflectorTest, AnExpiredWatchOrTokenCostsOneConsistentListThatIsSeenWhole) {
  Step({Event("ERROR", kExpired)});
  EXPECT_THAT(Step({Page("9", Pod("b", "7"), "t/1"), {410, kExpired}}),
              HasSubstr("continue=t%2F1"));
  EXPECT_THAT(cache_.recorder.Take(), IsEmpty());
  EXPECT_EQ(Step({Page("10", Pod("c", "8"))}), "/api/v1/pods");
  EXPECT_THAT(cache_.recorder.Take(), ElementsAre("delete a@4", "add c@8"));
  Step({{410, kExpired}});
  EXPECT_EQ(Step({Page("11", "")}), "/api/v1/pods?limit=500");
}

TEST_F(ReflectorTest, AfterABrokenWatchItListsOnlyIfTheVersionWentBack) {
  const Reply silent{.takes = 35s, .error = base::ErrorKind::kTimedOut};
  Step({silent});
  EXPECT_EQ(cache_.informer->status().counters.stalls, 1);
  EXPECT_EQ(Step({Page("6", "")}), "/api/v1/pods?limit=1");
  EXPECT_THAT(Step({silent}), HasSubstr("watch=1"));
  Step({Page("3", "")});
  Step({Page("20", "")});
  EXPECT_THAT(cache_.recorder.Take(), ElementsAre("delete a@4 rewound"));
}

TEST_F(ReflectorTest, TriesUnderTwentyTimesAMinuteWhateverGoesWrong) {
  EXPECT_LT(TriesInAMinute({}), 20);
  EXPECT_THAT(api_.targets, ::testing::Each(HasSubstr("watch=1")));
  EXPECT_LE(TriesInAMinute({.status = 429, .headers = {{"Retry-After", "30"}}}), 2);
  EXPECT_LT(TriesInAMinute({.status = 0, .error = base::ErrorKind::kNetwork}), 20);
  EXPECT_GE(pause_, 4s);
  EXPECT_LE(pause_, 7s);
}

TEST_F(ReflectorTest, AServerThatIsBackIsRetriedQuickly) {
  TriesInAMinute({.status = 0, .error = base::ErrorKind::kNetwork});
  Step({{.status = 429}});
  EXPECT_LT(pause_, 1s);
}

TEST_F(ReflectorTest, ACacheThatWasRefusedForLongIsListedBeforeItIsTrustedAgain) {
  TriesInAMinute({403});
  Step({{}});
  EXPECT_FALSE(cache_.subscription.status().synced);
  EXPECT_EQ(Step({Page("9", "")}), "/api/v1/pods?limit=500");
  Step({{}});
  EXPECT_TRUE(cache_.subscription.status().synced);
}

TEST_F(ReflectorTest, ARefusalHoldsSubscribersBackButAnOutageDoesNot) {
  EXPECT_FALSE(cache_.subscription.status().synced);
  Step({{403, R"({"kind":"Status","message":"no"})"}});
  EXPECT_FALSE(cache_.subscription.status().synced);
  EXPECT_EQ(cache_.subscription.status().problem.message, "cannot watch pods: no");
  EXPECT_THAT(Step({{.error = base::ErrorKind::kNetwork}}), Not(HasSubstr("limit")));
  EXPECT_TRUE(cache_.subscription.status().synced);
}


}  // namespace
}  // namespace davit::cache
