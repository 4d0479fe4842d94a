#include "host/yaml/yaml.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "davit/times.h"
#include "host/base/result.h"
#include "host/base/text.h"

namespace davit::yaml {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using ::testing::HasSubstr;

YamlNode Parse(std::string_view text) { return YamlNode::Parse(text, "f"); }
YamlNode Value(const std::string& text) { return Parse("v: " + text)["v"]; }

std::string ErrorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const base::StatusError& error) {
    return error.what();
  }
  return "no error";
}

std::string ParseError(std::string_view text) {
  return ErrorOf([&] { Parse(text); });
}

std::string Utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8U : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8U);
  }
  return bytes;
}

TEST(YamlTest, EveryWayOfSavingAFileGivesTheSameValues) {
  for (const std::string& text : {
           "a: é😀\nb: [1, x]\n"s,
           "a: é😀\nb: [1, x]"s,
           "\xEF\xBB\xBF"s + "a: é😀\r\nb:\r\n- 1\r\n- x\r\n",
           "a: é😀\rb: [1, x]\r"s,
           "# top\n---\na: 'é😀'  # why\nb:\n  - 1\n\n\t\n  - x\n---\n"s,
           "%YAML 1.2\n---\na:\té😀\t\nb: [1, x]\n...\n"s,
           "---\n---\n<<: {a: é😀, b: 2}\nb: [1, x]\n"s,
           "{\n\t\"a\":\"\\u00e9\\ud83d\\ude00\",\n\t\"b\": [\n\t\t1,\n\t\t\"x\"\n\t]\n}"s,
           Utf16(u"\uFEFFa: é😀\r\nb: [1, x]\r\n", false),
           Utf16(u"\uFEFFa: é😀\nb: [1, x]\n", true),
           Utf16(u"a: é😀\nb: [1, x]\n", false),
           Utf16(u"#日本\ra: é😀\rb: [1, x]", false),
           Utf16(u"#日本\ra: é😀\rb: [1, x]", true),
           Utf16(u"\uFEFF{\"a\": \"é\\ud83d\\ude00\", \"b\": [1, \"x\"]}", false),
       }) {
    EXPECT_EQ(Parse(text).ToJson(), R"({"a":"é😀","b":[1,"x"]})") << text;
  }
}

TEST(YamlTest, AFileWithOnlyAByteOrderMarkIsEmpty) {
  for (const char* text : {"\xFF\xFE", "\xFE\xFF", "\xEF\xBB\xBF", "\n"}) {
    EXPECT_FALSE(Parse(text).present());
  }
}

TEST(YamlTest, KubectlsDialectTakesTheLastValueAndTheFirstDocument) {
  for (const char* text :
       {"a: x\na: y", "a: y\n---\na: x", "a: y\n---\n{[\n\t", "a: y\n...\n\"open",
        "a: x\n<<: [{a: y}, {a: z}]", "<<: {a: x}\na: y", "a: !tag y", "a: !!binary eQ=="}) {
    EXPECT_EQ(YamlNode::Parse(text, "f", YamlDialect::kKubectl).ToJson(), R"({"a":"y"})") << text;
  }
}

TEST(YamlTest, ASyntaxErrorQuotesNothing) {
  EXPECT_EQ(ParseError(R"(a: "x\qy")"), "f:1:8: not valid YAML: unknown escape character");
}

TEST(YamlTest, OwnKeysWinOverMergedOnesAndEarlierMergesOverLater) {
  const YamlNode root = Parse("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}");
  EXPECT_EQ(root["c"].ToJson(), R"({"x":3,"y":1,"z":2})");
}

TEST(YamlTest, ABlockScalarKeepsItsTabsAndLosesItsCarriageReturns) {
  EXPECT_EQ(Parse("v: |\r\n  a\r\n  \tb\r\n")["v"].String(), "a\n\tb\n");
}

TEST(YamlTest, EscapesGiveUtf8) { EXPECT_EQ(Value(R"("à\_\N")").String(), "à\u00a0\xC2\x85"); }

TEST(YamlTest, FaultsAreNamedWithTheirPlace) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"a: 1\nb: 2\n\"a\": 3\n", "f:3:1: duplicate key \"a\"; it is also on line 1"},
           {"a:\n\tb: 1\n", "f:2:1: a tab cannot indent"},
           {"a:\n  b: 1\n  \tc: 1\n", "f:3:3: a tab cannot indent"},
           {"a:\n\t- x\n", "f:2:1: a tab cannot indent"},
           {"a:\n\tx\n", "f:2:1: a tab cannot indent"},
           {"a: 1\nb: \"open\nc: 2\n", "is never closed"},
           {"a: [1, 2\n", "f:1:8: a comma or a closing bracket is missing"},
           {"a: 1\n  b: 2\n", "f:2:4: not valid YAML: check the indentation"},
           {"a: 1\n---\nb: 2\n", "f:3:1: a second document"},
           {"a: *nowhere\n", "f:1:4: not valid YAML"},
           {"a: &a [*a]\n", "f:1:8: an alias cannot be inside its anchor"},
           {"a: {{ name }}\n", "a key must be text"},
           {"a: !secret x\n", "f:1:4: tags are not supported"},
           {"<<: 1\n", "can only merge mappings"},
           {"a: 1\nb: caf\xE9\n", "f:2:7: this is not UTF-8"},
           {"a: 1\nb: \0\n"s, "f:2:4: the control character 0x00"},
           {"```yaml\na: 1\n```\n", "f:1:1: remove this Markdown code fence"},
           {"a: 1\nb:\u00a02\nc: 3\n", "f:2:3: a no-break space"},
           {"{\n  // why\n  \"a\": 1,\n  \"b\": 2\n}", "f:2:3: a comment begins with #"},
           {",\n", "not valid YAML"},
           {"<<: {a: 1}\na: 2\na: 3\n", "f:3:1: duplicate key \"a\"; it is also on line 2"},
           {Utf16(u"\uFEFFa: 1\nb: \xD800x\n", false), "f:2:4: this is not UTF-8"},
           {Utf16(u"\uFEFFa: 1\nb: \0\n"s, true), "f:2:4: the control character 0x00"},
           {"a: |\n  // x\n  k:v\nb: 1\n  c: 2\n", "f:5:4: not valid YAML: check the indentation"},
       }) {
    EXPECT_THAT(ParseError(text), HasSubstr(message)) << text;
  }
}

TEST(YamlTest, NestingPastTheLimitIsRefused) {
  const auto nested = [](size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_EQ(ParseError(nested(kMaxYamlDepth)), "no error");
  EXPECT_THAT(ParseError(nested(kMaxYamlDepth + 1)), HasSubstr("nested deeper"));
  EXPECT_THAT(ParseError(nested(500'000)), HasSubstr("brackets are open"));
  std::string chain = "k0: &k0 []\n";
  for (int i = 1; i <= kMaxYamlDepth; ++i) chain += fmt::format("k{0}: &k{0} [*k{1}]\n", i, i - 1);
  EXPECT_THAT(ParseError(chain), HasSubstr("nested deeper"));
}

TEST(YamlTest, OnlyAliasesCountTowardsTheirLimit) {
  // Each item is a mapping, its key and its value.
  std::string text = "[";
  for (int i = 0; i < 180'000; ++i) text += "a: ,";
  EXPECT_EQ(ParseError(text + "]"), "no error");
}

TEST(YamlTest, AnAliasBombIsRefused) {
  std::string bomb = "k0: &k0 x\n";
  for (int i = 1; i < 40; ++i) bomb += fmt::format("k{0}: &k{0} [*k{1}, *k{1}, *k{1}]\n", i, i - 1);
  EXPECT_THAT(ParseError(bomb), HasSubstr("with its aliases written out"));
}

TEST(YamlTest, ScalarsTakeTheTypeThatIsAskedFor) {
  for (const char* text : {"1.10", "007", "1e3", "no", "0x1F"})
    EXPECT_EQ(Value(text).String(), text);
  for (const char* text : {"true", "'true'", "yes", "On", "TRUE"}) EXPECT_TRUE(Value(text).Bool());
  for (const char* text : {"false", "\"no\"", "Off"}) EXPECT_FALSE(Value(text).Bool(true));
  for (const char* text : {"1000", "'1000'", "+1000", "1_000", "1e+03", "1000.0", "0x3e8"}) {
    EXPECT_EQ(Value(text).Int(), 1000) << text;
  }
  EXPECT_EQ(Value("'2.5'").Number(), 2.5);
  EXPECT_EQ(Value("1m30s").GoDuration(), 90s);
}

TEST(YamlTest, WhatIsMissingOrNullReadsAsTheFallback) {
  const YamlNode root = Parse("a:\nb: ~\n");
  EXPECT_EQ(root["a"].Int(4), 4);
  EXPECT_EQ(root["a"].Place(), "f:1:1");
  EXPECT_TRUE(root["b"].Elements().empty());
  EXPECT_EQ(root["c"]["d"].String("x"), "x");
  EXPECT_FALSE(Parse("").present());
}

TEST(YamlTest, AValueOfTheWrongTypeIsNamedWithItsPath) {
  EXPECT_EQ(ErrorOf([] { Parse("a:\n- b: x")["a"].Elements()[0]["b"].Int(); }),
            "f:2:6: a[0].b: expected a whole number, found \"x\"");
  EXPECT_THAT(ErrorOf([] { Value("1.5").Int(); }), HasSubstr("a whole number"));
  EXPECT_THAT(ErrorOf([] { Value("99999999999999999999").Int(); }), HasSubstr("too large"));
  EXPECT_THAT(ErrorOf([] { Value("010").Int(); }), HasSubstr("octal or decimal"));
  EXPECT_THAT(ErrorOf([] { Value("nan").Number(); }), HasSubstr("expected a number"));
  EXPECT_THAT(ErrorOf([] { Value("2").Bool(); }), HasSubstr("true or false"));
  EXPECT_THAT(ErrorOf([] { Value("[a]").String(); }), HasSubstr("found a list"));
  EXPECT_THAT(ErrorOf([] { Value("30").GoDuration(); }), HasSubstr("did you mean \"30s\"?"));
}

TEST(DurationTest, ReadsGoSyntax) {
  for (const auto& [text, value] : std::vector<std::pair<const char*, base::Duration>>{
           {"0", 0s},
           {"1h2m3s4ms5us6ns", 1h + 2min + 3s + 4ms + 5us + 6ns},
           {"1.5h", 90min},
           {".5s", 500ms},
           {"+1.s", 1s},
           {"-2µs", -2us},
           {"0.1234567899999999999999s", 123456789ns},
           {"9223372036854775807ns", base::Duration::max()}}) {
    const auto parsed = ParseDuration(text);
    ASSERT_TRUE(parsed) << text;
    EXPECT_EQ(*parsed, value) << text;
  }
}

TEST(DurationTest, RefusesAllElse) {
  for (const char* text : {"", "-", "5", "s", ".s", "1d", "1 s", "1S", "1s5", "1..2s", "1m-2s",
                           "9223372036854775808ns", "2562048h", "99999999999999999999s"}) {
    EXPECT_FALSE(ParseDuration(text)) << text;
  }
}

TEST(DurationTest, FormatsBrieflyAndWithoutLoss) {
  EXPECT_EQ(FormatDuration(2min), "2m");
  EXPECT_EQ(FormatDuration(1h + 1500ms), "1h1.5s");
  EXPECT_EQ(FormatDuration(-500ms), "-500ms");
  EXPECT_EQ(*ParseDuration(FormatDuration(base::Duration::min())), base::Duration::min());
  std::mt19937_64 random(1);
  for (unsigned i = 0; i < 2000; ++i) {
    const base::Duration value(static_cast<base::Duration::rep>(random() >> (i % 64)));
    EXPECT_EQ(*ParseDuration(FormatDuration(value)), value);
  }
}

TEST(TextTest, PrintableKeepsTextAndEscapesControlCharacters) {
  EXPECT_EQ(base::Printable("é \x1b[2J\n\xC2\x9B\xFF"), R"(é \x1b[2J\n\xc2\x9b\xff)");
  EXPECT_EQ(base::Printable("a\u200b"), R"(a\xe2\x80\x8b)");
}

TEST(TextTest, SuggestsOnlySimilarNames) {
  EXPECT_EQ(base::Suggest("dry_run", {"name", "dryRun"}), "did you mean \"dryRun\"?");
  EXPECT_EQ(base::Suggest("nmae", {"name", "dryRun"}), "did you mean \"name\"?");
  EXPECT_EQ(base::Suggest("colour", {"name", "dryRun"}), "expected one of: name, dryRun");
}

}  // namespace
}  // namespace davit::yaml
