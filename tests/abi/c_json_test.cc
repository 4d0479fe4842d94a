#include "davit/c_json.h"

#include <gtest/gtest.h>

#include <array>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "davit/c_helpers.h"

namespace {

davit_bytes Bytes(std::string_view text) { return {text.data(), text.size()}; }
std::string_view Text(davit_bytes bytes) { return {bytes.data, bytes.size}; }

std::string Decoded(std::string_view json) {
  std::vector<char> out(json.size());
  return davit_json_string(Bytes(json), out.data(), out.size()) ? out.data() : "(failed)";
}

template <typename... Arguments>
std::string Written(const char* format, Arguments... arguments) {
  davit_json_writer writer = {};
  davit_json_write(&writer, format, arguments...);
  std::string text(writer.failed ? "(failed)" : Text(davit_json_text(&writer)));
  davit_json_free(&writer);
  return text;
}

constexpr std::string_view kDocument =
    R"( { "a" : {"b":"}\"],\\"}, "b":[1, [2,3], {"x":null}] , "\u0063":true } )";

TEST(CJsonTest, MembersAreFoundAtTheirOwnLevelOnly) {
  const davit_bytes document = Bytes(kDocument);
  EXPECT_EQ(Text(davit_json_get(davit_json_get(document, "a"), "b")), R"("}\"],\\")");
  EXPECT_EQ(Text(davit_json_get(document, "b")), R"([1, [2,3], {"x":null}])");
  EXPECT_TRUE(davit_json_is_true(davit_json_get(document, "c")));
  EXPECT_EQ(davit_json_get(document, "x").size, 0U);
}

TEST(CJsonTest, WhatIsMissingOrOfAnotherTypeReadsAsAbsent) {
  EXPECT_EQ(davit_json_get(davit_json_get(Bytes("{}"), "a"), "b").size, 0U);
  EXPECT_EQ(davit_json_get(Bytes(R"(["a", 1])"), "a").size, 0U);
  EXPECT_EQ(davit_json_count(Bytes(R"("[1]")")), 0U);
  EXPECT_FALSE(davit_json_equals(Bytes("12"), "12"));
  EXPECT_EQ(Decoded("null"), "(failed)");
}

TEST(CJsonTest, MembersAndElementsAreCounted) {
  EXPECT_EQ(davit_json_count(Bytes(kDocument)), 3U);
  EXPECT_EQ(davit_json_count(davit_json_get(Bytes(kDocument), "b")), 3U);
  EXPECT_EQ(davit_json_count(Bytes(R"({"":""})")), 1U);
  EXPECT_EQ(davit_json_count(Bytes("[ ]")), 0U);
}

TEST(CJsonTest, EscapesAreDecoded) {
  EXPECT_EQ(Decoded(R"("\"\\\/\b\f\n\r\t")"), "\"\\/\b\f\n\r\t");
  EXPECT_EQ(Decoded(R"("\u0041\u00e9\u20ac\ud83d\ude00")"), "A\u00e9\u20ac\U0001f600");
  EXPECT_EQ(Decoded(R"("\ud83d\u0041\ude00")"), "\ufffdA\ufffd");
}

TEST(CJsonTest, AStringEqualsNeitherItsPrefixNorItsExtension) {
  EXPECT_TRUE(davit_json_equals(Bytes(R"("ab")"), "ab"));
  EXPECT_FALSE(davit_json_equals(Bytes(R"("ab")"), "a"));
  EXPECT_FALSE(davit_json_equals(Bytes(R"("ab")"), "abc"));
  EXPECT_FALSE(davit_json_equals(Bytes(R"("ab\u0000")"), "ab"));
}

TEST(CJsonTest, AStringThatDoesNotFitIsNotCutShort) {
  std::array<char, 4> out = {};
  EXPECT_TRUE(davit_json_string(Bytes(R"("abc")"), out.data(), out.size()));
  EXPECT_FALSE(davit_json_string(Bytes(R"("abcd")"), out.data(), out.size()));
  EXPECT_STREQ(out.data(), "");
}

TEST(CJsonTest, WholeNumbersAreExactAndOthersGiveTheFallback) {
  EXPECT_EQ(davit_json_int(Bytes("9223372036854775807"), 5), INT64_MAX);
  EXPECT_EQ(davit_json_int(Bytes("-9223372036854775808"), 5), INT64_MIN);
  for (const char* other :
       {"9223372036854775808", "-9223372036854775809", "1.5", "1e3", "-", "", "\"1\""}) {
    EXPECT_EQ(davit_json_int(Bytes(other), 5), 5) << other;
  }
}

// Each prefix is an allocation of its own, so that a sanitizer sees a read past its end.
TEST(CJsonTest, TextThatIsCutOffAnywhereIsReadWithinItsBounds) {
  const std::string whole = R"({"a":"\ud83d\ude00\\","b":[1,{"a":2}]})";
  for (size_t size = 0; size <= whole.size(); ++size) {
    const std::vector<char> prefix(whole.data(), whole.data() + size);
    const davit_bytes value = davit_json_get({prefix.data(), size}, "a");
    EXPECT_LE(value.size, size);
    EXPECT_EQ(davit_json_equals(value, "x"), false);
    EXPECT_LE(davit_json_count({prefix.data(), size}), 2U);
  }
}

TEST(CJsonTest, EachPlaceholderWritesOneWholeValue) {
  EXPECT_EQ(Written("{'s':%s,'v':%v,'d':%d,'l':%l,'f':%f}", "it's \"%d\"\n", Bytes("[1]"), -3,
                    INT64_MAX, 0.5),
            R"({"s":"it's \u0022%d\u0022\u000a","v":[1],"d":-3,"l":9223372036854775807,"f":0.5})");
}

TEST(CJsonTest, WhatJsonCannotHoldIsWrittenAsNull) {
  EXPECT_EQ(Written("[%s,%v,%f]", static_cast<const char*>(nullptr), davit_bytes{},
                    std::numeric_limits<double>::infinity()),
            "[null,null,null]");
}

TEST(CJsonTest, TheWriterGrows) {
  const std::string text(100'000, 'x');
  EXPECT_EQ(Decoded(Written("%s", text.c_str())), text);
}

TEST(CJsonTest, AWrongFormatFailsTheWriter) {
  EXPECT_EQ(Written("[%z]"), "(failed)");
  EXPECT_EQ(Written("[%"), "(failed)");
}

TEST(CHelpersTest, AReconcileWhoseHttpADryRunHoldsBackIsDone) {
  davit_host host = {};
  host.invoke = [](davit_handle, uint32_t, davit_bytes, davit_reply*) { return DAVIT_OK; };
  davit_call call = {};
  call.host = &host;
  call.hook = DAVIT_HOOK_RECONCILE;
  const davit_reply reply = {};
  EXPECT_EQ(davit_pass_on(&call, DAVIT_DRY_RUN, &reply), DAVIT_OK);
  EXPECT_EQ(davit_pass_on(&call, DAVIT_CONFLICT, &reply), DAVIT_CONFLICT);
}

}  // namespace
