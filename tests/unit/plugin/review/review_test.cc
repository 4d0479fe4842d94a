#include "host/plugin/review/review.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "host/plugin/review/json_patch.h"
#include "sdk/testkit/json_patch.h"

namespace davit::plugin {
namespace {

using json::JsonView;
using ::testing::HasSubstr;

std::string Patch(std::string_view original, std::string_view before, std::string_view after) {
  return DeriveJsonPatch(JsonView::Trusted(original), JsonView::Trusted(before),
                         JsonView::Trusted(after));
}

// Few names and values, so that two of them have much in common.
Json RandomValue(std::mt19937& random, int depth, bool is_object = false) {
  const auto kind = is_object ? 3 : random() % (depth == 0 ? 3 : 5);
  if (kind < 3) return kind == 0 ? Json() : kind == 1 ? Json(random() % 2) : Json("a");
  Json value = kind == 3 ? Json::Object() : Json::Array();
  for (const char* name : {"a", "b/c", "~1", ""}) {
    if (random() % 3 == 0) continue;
    Json part = RandomValue(random, depth - 1);
    if (kind == 3) {
      value.Edit(name) = part;
    } else {
      value.Append(part);
    }
  }
  return value;
}

TEST(JsonPatchTest, ItTurnsAnyObjectIntoAnyOther) {
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    const Json from = RandomValue(random, 3, true);
    const Json to = RandomValue(random, 3, true);
    const std::string patch = Patch(from.Dump(), from.Dump(), to.Dump());
    ASSERT_EQ(patch.empty() ? from : testing::ApplyJsonPatch(from, Json::Parse(patch)), to)
        << from << " with " << patch;
  }
}

TEST(JsonPatchTest, AnotherSpellingIsNoChange) {
  const char* const original = R"({"b": "\u003c", "a": [{"y": 1, "x": 2}]})";
  EXPECT_EQ(Patch(original, original, R"({"a":[{"x":2,"y":1}],"b":"<"})"), "");
  EXPECT_EQ(Patch(R"({"t":"60s","n":1})", R"({"t":"1m","n":1})", R"({"t":"1m","n":2})"),
            R"([{"op":"replace","path":"/n","value":2}])");
}

TEST(JsonPatchTest, WhatThePluginDidNotSeeStays) {
  const char* const original = R"({"s":{"seen":1,"unseen":2},"o":{"unseen":3}})";
  EXPECT_EQ(Patch(original, R"({"s":{"seen":1}})", R"({"o":{"new":4}})"),
            R"([{"op":"remove","path":"/s/seen"},{"op":"add","path":"/o/new","value":4}])");
}

TEST(JsonPatchTest, AnInsertionIsOneOperation) {
  EXPECT_EQ(Patch(R"({"l":[1,2,3]})", R"({"l":[1,2,3]})", R"({"l":[1,9,2,3]})"),
            R"([{"op":"add","path":"/l/1","value":9}])");
}

std::string Admission(const std::string& request) {
  return R"({"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":)" + request +
         "}";
}

TEST(ReviewTest, AMalformedOneIsRefusedWithItsCause) {
  for (const auto& [body, cause] : std::map<std::string, std::string>{
           {"", "not JSON"},
           {"[]", "no AdmissionReview"},
           {Admission("null"), "request.uid"},
           {Admission(R"({"uid":"1"})"), "request.operation"},
           {Admission(R"({"uid":"1","operation":"CREATE","object":7})"), "request.object"}}) {
    EXPECT_THAT(Review::Parse(body, false).error().message, HasSubstr(cause));
  }
}

TEST(ReviewTest, AnAnswerThatCannotMeanWhatItSaysIsAFailure) {
  const std::string body = Admission(R"({"uid":"1","operation":"DELETE","object":null})");
  const Review review = *Review::Parse(body, false);
  for (const char* answer : {R"({"denial":[{"message":"no"}]})", R"({"denials":"no"})",
                             R"({"denials":[{}]})", R"({"object":{}})"}) {
    for (const WebhookType type : {WebhookType::kValidating, WebhookType::kMutating}) {
      EXPECT_THROW(ReadAdmissionAnswer({.type = type}, review, answer), base::StatusError)
          << answer;
    }
  }
}

}  // namespace
}  // namespace davit::plugin
