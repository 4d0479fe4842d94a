#include "host/cache/reflector/reflector.h"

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
  base::Duration head_takes{};
};

class ScriptedApi : public kube::Api {
 public:
  explicit ScriptedApi(test::FakeClock& clock) : clock_(clock) {}

  base::Result<net::Response> Send(const net::Request& /*request*/,
                                   const net::CallOptions& /*options*/) override {
    return net::Response{200, {}, R"({"resources":[{"name":"pods","kind":"Pod",)" + verbs + "}]}"};
  }

  base::Result<net::Response> Stream(const net::Request& request, const net::CallOptions& options,
                                     net::BodySink& sink) override {
    targets.push_back(request.target);
    const Reply reply = replies.front();
    if (replies.size() > 1) replies.pop_front();
    for (base::Duration waited{}; waited < reply.head_takes; waited += 1s) {
      if (waited >= options.idle_timeout.value_or(options.timeout) ||
          (options.time_left && options.time_left() <= 0s)) {
        return base::Error{base::ErrorKind::kTimedOut, "no head"};
      }
      clock_.Advance(1s);
    }
    if (reply.status == 200) {
      sink.OnOpen();
      if (options.time_left) timeout = options.time_left();
      sink.OnData(reply.body);
    }
    clock_.Advance(reply.takes);
    if (reply.error) return base::Error{*reply.error, "broken"};
    return net::Response{reply.status, reply.headers, reply.status == 200 ? "" : reply.body};
  }

  std::string verbs = R"("verbs":["list","watch"])";
  std::deque<Reply> replies;  // The last one repeats.
  std::vector<std::string> targets;
  base::Duration timeout{};  // What a watch had left when it opened.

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

TEST_F(ReflectorTest, AListMayTakeAsLongAsTheServerAllowsAndLongerAfterATimeOut) {
  for (const auto& [wait, tries] : {std::pair(59s, 1), {100s, 2}}) {
    Step({{410, kExpired}});
    const std::uint64_t lists = cache_.informer->status().counters.lists;
    Reply slow = Page("9", "");
    slow.head_takes = wait;
    for (int i = 0; i < tries; ++i) Step({slow});
    EXPECT_EQ(cache_.informer->status().counters.lists, lists + 1);
  }
}

TEST_F(ReflectorTest, AWatchThatIsNotRefusedAtOnceCountsAsOpen) {
  Step({{.status = 0, .error = base::ErrorKind::kCancelled, .head_takes = 2s}});
  EXPECT_TRUE(cache_.subscription.status().synced);
}

TEST_F(ReflectorTest, AfterARefusalAPendingWatchDoesNotCountAsOpen) {
  Step({{403}});
  Step({{.status = 0, .error = base::ErrorKind::kCancelled, .head_takes = 2s}});
  EXPECT_FALSE(cache_.subscription.status().synced);
}

TEST_F(ReflectorTest, AWatchsTimeBeginsWhenItLeavesTheServersQueue) {
  Step({{.takes = 30s, .head_takes = 14s}});
  EXPECT_GE(api_.timeout, 25s);
  EXPECT_THAT(Step({{}}), HasSubstr("watch=1"));
}

TEST_F(ReflectorTest, AResourceThatRefusesWatchesIsFollowedByLists) {
  for (const char* node : {"n2", "n3"}) {
    EXPECT_THAT(Step({{405}}), HasSubstr("watch=1"));
    EXPECT_GE(pause_, 5s);
    EXPECT_TRUE(cache_.subscription.status().synced);
    Step({Page("1", Pod(node, "4"))});
  }
  EXPECT_THAT(cache_.recorder.Take(),
              ElementsAre("delete a@4", "add n2@4", "delete n2@4", "add n3@4"));
}

TEST(PollingTest, WithoutWatchesOrVersionsOnlyARealChangeIsAnUpdate) {
  for (const char* list_version : {"", "7"}) {
    Cache cache({{"spec"}});
    ScriptedApi api(cache.clock);
    if (*list_version != 0) api.verbs = R"("verbs":["get","list"])";
    Reflector reflector(*cache.informer, api, cache.clock, {});
    reflector.Step({});
    for (const char* node : {"n1", "n1", "n2"}) {
      api.replies = {Page(list_version, Pod("a", list_version, node))};
      EXPECT_GE(reflector.Step({}), 5s);
    }
    EXPECT_TRUE(cache.subscription.status().synced);
    EXPECT_THAT(cache.recorder.Take(), ElementsAre(HasSubstr("add a"), HasSubstr("update a")));
    EXPECT_THAT(api.targets, ::testing::Each(Not(HasSubstr("watch"))));
  }
}

class WiderListTest : public ReflectorTest {
 protected:
  void ListWider(const Reply& reply) {
    api_.replies = {reply};
    reflector_.ListWider({});
  }

  Recorder wide_recorder_;
  const Subscription wide_{cache_.informer, {"wide", {{"spec"}}}, wide_recorder_};
};

TEST_F(WiderListTest, AFailedListAffectsOnlyTheSubscriberThatNeedsIt) {
  ListWider({429});
  EXPECT_THAT(Step({Event("MODIFIED", Pod("a", "6"))}), HasSubstr("watch=1"));

  EXPECT_THAT(cache_.recorder.Take(), ElementsAre("update a@6"));
  EXPECT_EQ(cache_.subscription.status().problem.message, "");
  EXPECT_THAT(wide_.status().problem.message, HasSubstr("429"));
}

TEST_F(WiderListTest, AListOlderThanTheWatchCatchesUpBeforeItIsStored) {
  const Reply events = {.body = Event("DELETED", Pod("a", "6")).body +
                                Event("ADDED", Pod("b", "7")).body};
  Step({events});
  cache_.recorder.Take();
  ListWider(Page("5", Pod("a", "4")));
  Step({{410, kExpired}, Page("7", "")});
  EXPECT_FALSE(wide_.status().filled);

  ListWider(Page("5", Pod("a", "4")));
  EXPECT_THAT(Step({events, {}}), HasSubstr("watch=1&resourceVersion=7&"));
  EXPECT_THAT(cache_.recorder.Take(), IsEmpty());
  EXPECT_THAT(wide_recorder_.Take(), ElementsAre("add b@7"));
  std::string scratch;
  EXPECT_THAT(wide_.Get("b", View::kStored)->Json(scratch).text(), HasSubstr("nodeName"));
}

}  // namespace
}  // namespace davit::cache
