#include "davit/internal/document.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <latch>
#include <thread>

namespace davit::internal {
namespace {

TEST(DocumentTest, ThreadsThatReadAnUnparsedReplyAtOnceGetTheSameValue) {
  const std::string text(100'000, 'x');
  const Document document(WholeView(kPods), Document::Unparsed{Json(text).Dump()});
  std::array<const Json*, 4> seen{};
  {
    std::latch start(seen.size());
    std::vector<std::jthread> readers;
    readers.reserve(seen.size());
    for (const Json*& json : seen) {
      readers.emplace_back([&] {
        start.arrive_and_wait();
        json = &document.json();
      });
    }
  }
  EXPECT_THAT(seen, ::testing::Each(&document.json()));
  EXPECT_TRUE(document.json().AsString() == text);
}

TEST(DocumentTest, AMemberParsedOnItsOwnIsThatOfTheWhole) {
  for (const char* text :
       {"{}", "[1]", R"( {"a":1})", R"({ "a" : [ 1 , { "b" : 2 } ] , "b" : "a" , "" : null })",
        R"({"b":{"a":1},"c":"\",\"a\":2}\\","a":{"c":[":",","]}})", R"({"a":1,"b":2,"a":3})",
        R"({"\u0061":1,"b":{"\u0063":2}})"}) {
    const Json whole = Json::Parse(text);
    const Document document(WholeView(kPods), Document::Unparsed{text});
    for (const char* name : {"a", "b", "c", "", "a"}) {
      EXPECT_EQ(document.Member(name), whole[name]) << name << " in " << text;
    }
  }
}

TEST(DocumentTest, AMemberOutlivesLaterReadsByAnyThread) {
  const Document document(WholeView(kPods), Document::Unparsed{R"({"a":"first","b":2,"c":3})"});
  const Json& first = document.Member("a");
  EXPECT_EQ(&document.Member("a"), &first);
  {
    const std::jthread one([&] { EXPECT_EQ(document.Member("b"), 2); });
    const std::jthread other([&] { EXPECT_EQ(document.Member("c"), 3); });
  }
  EXPECT_EQ(document.json().size(), 3U);
  EXPECT_EQ(first, "first");
}

TEST(DocumentTest, RulesOutAWordOnlyIfNoSpellingOfItIsThere) {
  const auto may_mention = [](const char* text) {
    return Document(WholeView(kPods), Document::Unparsed{text}).MayMention("gone");
  };
  EXPECT_FALSE(may_mention(R"({"here":1})"));
  EXPECT_TRUE(may_mention(R"({"gone":1})"));
  EXPECT_TRUE(may_mention(R"({"g\u006fne":1})"));
  EXPECT_TRUE(Document(WholeView(kPods), Json{{"gone", 1}}).MayMention("gone"));
}

}  // namespace
}  // namespace davit::internal
