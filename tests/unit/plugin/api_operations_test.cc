#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "host/plugin/services.h"
#include "tests/support/fake_clock.h"

namespace davit::plugin {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;

class AgreeableApi : public kube::Api {
 public:
  base::Result<net::Response> Send(const net::Request& /*request*/,
                                   const net::CallOptions& /*options*/) override {
    return net::Response{.status = 200,
                         .body = R"({"metadata":{"name":"a","uid":"u","resourceVersion":"7"},)"
                                 R"("spec":{"kept":1,"altered":2,"added":3}})"};
  }
  base::Result<net::Response> Stream(const net::Request& request, const net::CallOptions& options,
                                     net::BodySink& /*sink*/) override {
    return Send(request, options);
  }
};

// What the damper of self-waking keys learns of a write to a Pod. `members` go into their watch.
std::vector<std::string> VersionsThatMayEcho(std::uint32_t operation, const std::string& members) {
  const test::FakeClock clock;
  const auto manifest =
      ParseManifest(R"({"name":"p","version":"1","controllers":[{"name":"c"}],)"
                    R"("permissions":[{"resource":"pods","verbs":["create","update"]}],)"
                    R"("watches":[{"version":"v1","resource":"pods","fields":[],)" +
                    members + "}]}");
  Services services({.name = "p"}, *manifest,
                    {std::make_shared<Telemetry>("p", clock), std::make_shared<AgreeableApi>()},
                    clock);
  const Mandate mandate(std::make_shared<election::Term>(clock, clock.Now() + 1h));
  Caller caller{.mandate = &mandate};
  std::string reply;
  EXPECT_EQ(services.Invoke(caller, operation,
                            R"({"version":"v1","resource":"pods","name":"a",)"
                            R"("object":{"spec":{"kept":1,"altered":1,"removed":1}}})",
                            reply),
            DAVIT_OK)
      << reply;
  return caller.written_versions;
}

TEST(ApiOperationsTest, OnlyACreateThatCanWakeNothingIsKeptFromTheDamper) {
  const std::string deaf = R"({"controller":0,"map":"self","skipOwnCreates":true})";
  const std::string only_deaf = R"("triggers":[)" + deaf + "]";
  EXPECT_THAT(VersionsThatMayEcho(DAVIT_OP_CREATE, only_deaf), IsEmpty());
  EXPECT_THAT(VersionsThatMayEcho(DAVIT_OP_CREATE, R"("triggers":[)" + deaf + "," + deaf + "]"),
              ElementsAre("7"));
  const std::string second_watch =
      R"(},{"group":"g","version":"v1","resource":"pods","fields":[],)";
  EXPECT_THAT(VersionsThatMayEcho(DAVIT_OP_CREATE, only_deaf + second_watch + only_deaf),
              ElementsAre("7"));
  EXPECT_THAT(VersionsThatMayEcho(DAVIT_OP_UPDATE, only_deaf), ElementsAre("7"));
  EXPECT_THAT(VersionsThatMayEcho(DAVIT_OP_CREATE, only_deaf + R"(,"handler":true)"),
              ElementsAre("7"));
  EXPECT_THAT(VersionsThatMayEcho(DAVIT_OP_CREATE,
                                  R"("triggers":[{"controller":0,"map":"self"},)" + deaf + "]"),
              ElementsAre("7"));
}

TEST(ApiOperationsTest, ACreateIsUnalteredOnlyIfAllOfTheWatchsChangesAreAsTheyWereSent) {
  const auto watch = [](const std::string& member) {
    return R"("triggers":[{"controller":0,"map":"self","skipUnalteredCreates":true}],)"
           R"("changes":[["spec","kept"],["spec",")" +
           member + R"("]])";
  };
  EXPECT_THAT(VersionsThatMayEcho(DAVIT_OP_CREATE, watch("absent")), IsEmpty());
  const std::string other_version = R"("handler":false},{"version":"v2","resource":"pods",)";
  EXPECT_THAT(VersionsThatMayEcho(DAVIT_OP_CREATE, other_version + watch("absent")),
              ElementsAre("7"));
  for (const char* member : {"altered", "added", "removed"}) {
    EXPECT_THAT(VersionsThatMayEcho(DAVIT_OP_CREATE, watch(member)), ElementsAre("7")) << member;
  }
}

TEST(PayloadTest, IsCheckedWhole) {
  const auto nested = [](size_t depth) {
    return R"({"a":)" + std::string(depth - 1, '[') + std::string(depth - 1, ']') + "}";
  };
  EXPECT_TRUE(Payload::Parse(nested(256)).Has("a"));
  EXPECT_FALSE(Payload::Parse(" { } ").Has("a"));
  EXPECT_EQ(Payload::Parse(R"( { "a" : null , "\u0061" : "b" } )").Text("a"), "b");
  for (const auto& [text, problem] :
       std::vector<std::pair<std::string, std::string>>{{nested(257), "deeper than 256"},
                                                        {"[]", "not a JSON object"},
                                                        {" ", "ends too early"},
                                                        {R"({"a":1)", "ends too early"},
                                                        {R"({"a":1,})", "at byte 7"},
                                                        {R"({"a":1}x)", "at byte 7"},
                                                        {"{}{}", "at byte 2"},
                                                        {"{\"a\":\"\xff    \"}", "at byte 6"}}) {
    EXPECT_THAT([&text = text] { Payload::Parse(text); },
                ThrowsMessage<Refusal>(HasSubstr(problem)));
  }
}

}  // namespace
}  // namespace davit::plugin
