#include "davit/json.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <limits>
#include <string>
#include <tuple>
#include <vector>

#include "davit/text.h"
#include "davit/times.h"

namespace davit {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using namespace std::chrono_literals;

TEST(JsonTest, BracesMakeObjectsAndArrayMakesArrays) {
  const Json json = {{"b", Json::Array({1, "two", nullptr, {{"c", true}}})}, {"a", {{"x", "y"}}}};
  EXPECT_EQ(json.Dump(), R"({"a":{"x":"y"},"b":[1,"two",null,{"c":true}]})");
  EXPECT_EQ(Json::Parse(json.Dump()), json);
}

TEST(JsonTest, NumbersKeepEveryDigit) {
  const std::string text =
      "[9223372036854775807,-9223372036854775808,18446744073709551616,0.10,1e-7,3."
      "14159265358979323846]";
  const Json numbers = Json::Parse(text);
  EXPECT_EQ(numbers.Dump(), text);
  EXPECT_EQ(numbers[0].AsInt(), std::numeric_limits<int64_t>::max());
  EXPECT_DOUBLE_EQ(numbers[3].AsDouble(), 0.1);
  EXPECT_EQ(Json(std::numeric_limits<uint64_t>::max()).Dump(), "18446744073709551615");
  EXPECT_EQ(Json(0.1).Dump(), "0.1");
  EXPECT_TRUE(Json(std::numeric_limits<double>::infinity()).IsNull());
}

TEST(JsonTest, AFloatingPointNumberIsWrittenAsPeopleWriteIt) {
  EXPECT_EQ(Json(100000.0).Dump(), "100000");
  EXPECT_EQ(Json(2e9).AsInt(), 2'000'000'000);
  EXPECT_EQ(Json(0.1F).Dump(), "0.1");
  EXPECT_EQ(Json(1e300).AsDouble(), 1e300);
}

TEST(JsonTest, ChangingATemporaryGivesAValue) {
  static_assert(!std::is_reference_v<decltype(Json().Set("a", 1))>);
  static_assert(!std::is_reference_v<decltype(Json().Append(1).Merge({}))>);
  static_assert(!std::is_reference_v<decltype(Json().Edit("a").EditItems())>);
  static_assert(!std::is_reference_v<decltype(Path("a").keys())>);
  const Json& json = Json().Set("a", Json().Append(1)).Merge({{"b", 2}});
  EXPECT_EQ(json.Dump(), R"({"a":[1],"b":2})");
}

TEST(JsonTest, EqualityGoesByValue) {
  EXPECT_EQ(Json::Parse(R"({"a":1.0,"b":[]})"), Json::Parse(R"({"b":[],"a":1})"));
  EXPECT_NE(Json::Parse("18446744073709551616"), Json::Parse("18446744073709551617"));
  EXPECT_NE(Json(1), Json("1"));
  EXPECT_NE(Json(1), Json(true));
  EXPECT_NE(Json::Object(), Json::Array());
}

TEST(JsonTest, WhatIsMissingOrOfAnotherTypeReadsAsEmpty) {
  const Json json = {{"text", "a"}, {"number", 3}};
  EXPECT_TRUE(json["text"]["deeper"][7].IsNull());
  EXPECT_EQ(json["number"].AsString(), "");
  EXPECT_EQ(json["text"].AsInt(5), 5);
  EXPECT_FALSE(json["number"].AsBool());
  EXPECT_TRUE(json["text"].items().empty());
  EXPECT_TRUE(json.At("no.such[3].field").members().empty());
  EXPECT_EQ(json.size(), 2U);
}

TEST(JsonTest, APartOfATemporaryOutlivesIt) {
  std::vector<int64_t> seen;
  for (const Json& item : Json::Parse(R"({"a":[1,2]})")["a"].items()) seen.push_back(item.AsInt());
  EXPECT_THAT(seen, ElementsAre(1, 2));
}

TEST(JsonTest, AValueCanBeAssignedAPartOfItself) {
  Json json = {{"a", {{"b", "c"}}}};
  json = json["a"];
  EXPECT_EQ(json.Dump(), R"({"b":"c"})");
}

TEST(JsonTest, StringsSurviveEscapes) {
  const std::string text("q\"\\\n\0\xc3\xa9", 7);
  EXPECT_EQ(Json::Parse(Json{{text, text}}.Dump())[text].AsString(), text);
  EXPECT_EQ(Json::Parse(R"("\u003c\ud83d\ude00")").AsString(), "<\xf0\x9f\x98\x80");
}

TEST(JsonTest, DumpWritesEveryAsciiByteAndEveryShapeSoThatTheyReadBack) {
  std::string ascii;
  for (int byte = 0; byte < 128; ++byte) ascii += static_cast<char>(byte);
  EXPECT_EQ(Json::Parse(Json(ascii).Dump()).AsString(), ascii);
  const std::string text =
      R"({"":[[],{},"[",null,true,false,-1],"{":{"a":"{","b":"\b\f\n\r\t\u001F\"\\/"}})";
  EXPECT_EQ(Json::Parse(text).Dump(), text);
}

TEST(JsonTest, EveryByteIsTreatedAlikeWhereverItStandsInAString) {
  constexpr size_t kLength = 20;
  for (int byte = 0; byte < 256; ++byte) {
    const std::string alone(1, static_cast<char>(byte));
    const std::string quoted = Json(alone).Dump();
    const bool plain = byte >= ' ' && byte != '"' && byte != '\\';
    ASSERT_EQ(quoted.size() == 3, plain) << byte;
    for (size_t at = 0; at <= kLength; ++at) {
      const auto among = [&](const std::string& part) {
        return std::string(kLength, 'x').insert(at, part);
      };
      const std::string written = Json(among(alone)).Dump();
      ASSERT_EQ(written, '"' + among(quoted.substr(1, quoted.size() - 2)) + '"');
      ASSERT_EQ(Json::Parse(written).AsString(), among(alone));
      ASSERT_EQ(Json::TryParse('"' + among(alone) + '"').has_value(), plain)
          << byte << " at " << at;
    }
  }
}

TEST(JsonTest, ANullPointerForTextThrows) {
  const char* const unset = std::getenv("NO_SUCH_VARIABLE");
  EXPECT_THROW(static_cast<void>(Json(unset)), std::logic_error);
}

TEST(JsonTest, OfMembersWithOneNameTheLastCounts) {
  EXPECT_EQ(
      Json::Parse(R"({"a":"x","a":null,"b":{"c":1},"b":"y","d":[1],"d":2,"e":3,"e":[]})").Dump(),
      R"({"a":null,"b":"y","d":2,"e":[]})");
}

TEST(JsonTest, MalformedTextIsRefusedWithItsPlace) {
  for (const char* text : {"", "{", "[1,]", "{} x", "nul", R"({"a":1,})"}) {
    EXPECT_FALSE(Json::TryParse(text)) << text;
  }
  EXPECT_FALSE(Json::TryParse(std::string("1\0 2", 4)));
  EXPECT_THAT([] { Json::Parse("[1, ?]"); }, ThrowsMessage<BadRequest>(HasSubstr("byte 4")));
}

TEST(JsonTest, NestingIsCapped) {
  const auto nested = [](size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_TRUE(Json::TryParse(nested(Json::kMaxDepth)));
  EXPECT_FALSE(Json::TryParse(nested(Json::kMaxDepth + 1)));
  EXPECT_THAT([&] { Json::Parse(nested(1'000'000)); },
              ThrowsMessage<BadRequest>(HasSubstr("nested too deeply")));
}

TEST(JsonTest, SetCreatesObjectsButNoItems) {
  Json json = {{"list", Json::Array({1})}};
  json.Set(R"(a.b["c.d/e"])", 1).Set("list[0]", 2);
  EXPECT_EQ(json.Dump(), R"({"a":{"b":{"c.d/e":1}},"list":[2]})");
  EXPECT_THROW(json.Set("list[1]", 3), BadRequest);
  EXPECT_THROW(json.Set("missing[0].name", 3), BadRequest);
  EXPECT_EQ(Json().Set("ports.80", 1).Dump(), R"({"ports":{"80":1}})");
}

TEST(JsonTest, MergeDeletesOnNullAndReplacesArrays) {
  Json json = Json::Parse(R"({"a":{"b":1,"c":2},"d":[1,2],"e":3})");
  json.Merge(Json::Parse(R"({"a":{"b":null},"d":[3],"e":{"f":null}})"));
  EXPECT_EQ(json.Dump(), R"({"a":{"c":2},"d":[3],"e":{}})");
}

TEST(PathTest, TextGivesKeysAndComesBack) {
  const char* text = R"(spec.ports[*].labels["a.b/c"].x)";
  EXPECT_THAT(Path(text).keys(), ElementsAre("spec", "ports", "*", "labels", "a.b/c", "x"));
  EXPECT_EQ(Path(text).ToString(), text);
}

TEST(PathTest, MalformedTextIsRefused) {
  for (const char* text : {".a", "a.", "a..b", "a[", "a[]", "a[b]", "a[\"b]", "a[0]b", "a]"}) {
    EXPECT_THROW(std::ignore = Path(std::string(text)), BadRequest) << text;
  }
}

TEST(DurationTest, ReadsWhatGoReads) {
  EXPECT_EQ(ParseDuration("1h30m"), 90min);
  EXPECT_EQ(ParseDuration("-1.5s"), -1500ms);
  EXPECT_EQ(ParseDuration(".5h"), 30min);
  EXPECT_EQ(ParseDuration("3\xc2\xb5s2ns"), 3002ns);
  EXPECT_EQ(ParseDuration("0"), 0s);
  EXPECT_EQ(ParseDuration("2562047h47m16.854775807s"), Duration::max());
}

TEST(DurationTest, RefusesWhatGoRefuses) {
  for (const char* text :
       {"", "5", "1d", "s", ".s", "1s ", "--1s", "Never", "2562048h", "2562047h48m"}) {
    EXPECT_FALSE(ParseDuration(text)) << text;
  }
}

TEST(DurationTest, WhatItWritesReadsBack) {
  for (const char* text : {"0s", "500ms", "0.000001ms", "1.5s", "10s", "2m", "-1h1s", "100h30m"}) {
    EXPECT_EQ(FormatDuration(ParseDuration(text).value()), text);
  }
}

TEST(TimeTest, ReadsOffsetsAndFractions) {
  const Time time = ParseTime("2032-02-29T01:02:03.25-01:30").value();
  EXPECT_EQ(FormatTime(time), "2032-02-29T02:32:03Z");
  EXPECT_EQ(FormatMicroTime(time), "2032-02-29T02:32:03.250000Z");
  EXPECT_EQ(ParseTime("1970-01-02T00:00:00Z"), Time(24h));
  EXPECT_EQ(FormatTime(ParseTime("0001-01-01T00:00:00Z").value()), "0001-01-01T00:00:00Z");
}

TEST(TimeTest, RefusesTimesThatDoNotExist) {
  for (const char* text :
       {"", "2031-02-29T00:00:00Z", "2031-01-01T24:00:00Z", "2031-01-01T00:00:00",
        "2031-1-01T00:00:00Z", "2031-01-01T00:00:00.Z", "2031-01-01T00:00:00Z "}) {
    EXPECT_FALSE(ParseTime(text)) << text;
  }
}

TEST(TextTest, LabelKeysFollowTheServersRules) {
  EXPECT_TRUE(IsLabelKey("a.b/C_d-e.f"));
  EXPECT_TRUE(IsLabelKey(std::string(63, 'a')));
  EXPECT_FALSE(IsLabelKey(std::string(64, 'a')));
  EXPECT_FALSE(IsLabelKey(std::string(254, 'a') + "/b"));
  for (const char* key : {"", "/a", "a/", "a/b/c", "A/b", "a-", "a b", "a..b/c", "a.-b/c"}) {
    EXPECT_FALSE(IsLabelKey(key)) << key;
  }
}

TEST(TextTest, OnlyBytesThatAreNotUtf8AreReplaced) {
  const std::string valid = "a\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80";
  EXPECT_EQ(ToValidUtf8(valid), valid);
  for (const std::string bytes :
       {"\xff", "\xc0\x80", "\xe2\x82", "\xe0\x80\x80", "\xed\xa0\x80", "\xf4\x90\x80\x80"}) {
    std::string replaced;
    for (size_t i = 0; i < bytes.size(); ++i) replaced += "\xef\xbf\xbd";
    EXPECT_EQ(ToValidUtf8(bytes + valid), replaced + valid);
  }
}

TEST(TextTest, TheHashIsFnv1a) { EXPECT_EQ(StableHash("foobar"), "85944171f73967e8"); }

TEST(TextTest, Base64CarriesAnyBytes) {
  EXPECT_EQ(Base64Encode("fooba"), "Zm9vYmE=");
  EXPECT_EQ(Base64Decode("Zm9v\r\nYmE=\n"), "fooba");
  for (const std::string bytes : {"", "\xff", "\xff\xfe", "\xff\xfe\x01", "\x80\x81\x82\x83"}) {
    EXPECT_EQ(Base64Decode(Base64Encode(bytes)), bytes);
  }
  for (const char* text : {"Zg", "Z===", "Z g=", "=Zg="}) EXPECT_FALSE(Base64Decode(text)) << text;
}

}  // namespace
}  // namespace davit
