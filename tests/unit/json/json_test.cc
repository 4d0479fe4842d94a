#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include "host/json/json_scanner.h"
#include "host/json/json_view.h"
#include "host/json/json_writer.h"
#include "tests/support/json_generator.h"

namespace davit::json {
namespace {

bool RapidJsonAccepts(const std::string& text) {
  rapidjson::MemoryStream stream(text.data(), text.size());
  rapidjson::BaseReaderHandler<> ignore;
  return !rapidjson::Reader()
              .Parse<rapidjson::kParseValidateEncodingFlag>(stream, ignore)
              .IsError();
}

RC_GTEST_PROP(JsonScannerTest, AgreesWithRapidJsonOnDamagedText, ()) {
  std::string text = test::AnyJson(3);
  RC_ASSERT(static_cast<bool>(JsonView::Parse(text)));
  const std::string damage = test::AnyOf(
      {"", "\"", "\\", ",", ":", "{", "}", "[", "]", "-", ".", "x", "\n", "\xff", "\xc3"});
  text.replace(test::AnyBelow(text.size()), test::AnyBelow(2), damage);
  // RapidJSON also refuses numbers that no double holds, which stay text here.
  RC_PRE(text.find("5e39") == std::string::npos);
  RC_ASSERT(static_cast<bool>(JsonView::Parse(text)) == RapidJsonAccepts(text));
}

RC_GTEST_PROP(JsonScannerTest, CallsEveryPrefixOfAnObjectIncomplete, ()) {
  const std::string text = "{\"k\":" + test::AnyJson(3) + "}";
  for (size_t size = 0; size < text.size(); ++size) {
    JsonScanner scanner(std::string_view(text).substr(0, size));
    RC_ASSERT(!scanner.SkipValue(0));
    RC_ASSERT(scanner.fault() == ScanFault::kIncomplete);
  }
}

TEST(JsonViewTest, RefusesNestingPastTheLimit) {
  const auto nested = [](size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_TRUE(JsonView::Parse(nested(kMaxJsonDepth)));
  EXPECT_EQ(JsonView::Parse(nested(kMaxJsonDepth + 1)).error().kind, base::ErrorKind::kTooLarge);
}

TEST(JsonViewTest, ReadsMissingAndMistypedValuesAsEmpty) {
  const auto view = JsonView::Trusted(R"({"n":9007199254740993,"\u0073":"a\u003cb","f":1.5})");
  EXPECT_EQ(view["n"].Int(), 9007199254740993);
  EXPECT_EQ(view["s"].String(), "a<b");
  EXPECT_EQ(view["f"].Number(), 1.5);
  EXPECT_EQ(view["f"].Int(), std::nullopt);
  EXPECT_EQ(view["n"].String(), "");
  EXPECT_FALSE(view["s"]["deeper"].exists());
  EXPECT_TRUE(view.Elements().empty());
}

TEST(JsonViewTest, AStringIsComparedAfterDecodingEscapes) {
  const auto spells = [](const char* json, const char* text) {
    return JsonView::Trusted(json).IsString(text);
  };
  EXPECT_TRUE(spells(R"("")", ""));
  EXPECT_TRUE(spells(R"("\u0061b")", "ab"));
  EXPECT_TRUE(spells(R"("a\u0062")", "ab"));
  EXPECT_FALSE(spells(R"("a\n")", "a\\n"));
  EXPECT_FALSE(spells(R"("ab")", "a"));
  EXPECT_FALSE(spells("[1]", "1"));
  EXPECT_FALSE(spells("", ""));
}

TEST(JsonDescentTest, StaysInsideEachObjectOnItsWay) {
  const auto top = JsonView::Trusted(R"({ "a" : { "b" : 1 , "e" : { } } , "c" : 2, "d": [3] })");
  const auto at = [&](const char* outer, const char* inner) {
    return JsonDescent(top).Into(outer).Into(inner).value().text();
  };
  EXPECT_EQ(at("a", "b"), "1");
  EXPECT_EQ(at("a", "e"), "{ }");
  EXPECT_EQ(at("a", "c"), "");
  EXPECT_EQ(at("c", "d"), "");
  EXPECT_EQ(at("x", "c"), "");
  std::string names;
  for (const JsonMember& member : JsonDescent(top).Into("a").Members())
    names += member.name.String();
  EXPECT_EQ(names, "be");
  EXPECT_TRUE(JsonDescent(top).Into("d").Members().empty());
}

TEST(JsonWriterTest, WritesAnyBytesAsWellFormedText) {
  JsonWriter json;
  json.BeginObject().Member("text", "\"\\\n\x01 é \xff").Key("list").BeginArray();
  json.Value(1).Value(true).BeginObject().EndObject().EndArray().EndObject();
  EXPECT_EQ(json.Take(), "{\"text\":\"\\\"\\\\\\n\\u0001 é \uFFFD\",\"list\":[1,true,{}]}");
}

}  // namespace
}  // namespace davit::json
