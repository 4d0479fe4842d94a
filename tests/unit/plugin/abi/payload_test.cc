#include "host/plugin/abi/payload.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace davit::plugin {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(PayloadTest, TheWholePayloadIsValidated) {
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
                ThrowsMessage<base::StatusError>(HasSubstr(problem)));
  }
}

}  // namespace
}  // namespace davit::plugin
