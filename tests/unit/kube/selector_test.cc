#include "host/kube/selector.h"

#include <gtest/gtest.h>

#include "host/kube/resource.h"
#include "host/kube/resource_version.h"

namespace davit::kube {
namespace {

const json::JsonView kObject = json::JsonView::Trusted(
    R"({"metadata":{"name":"a,b","labels":{"app":"web","x.io/n":"7"}},"spec":{"on":true}})");

TEST(LabelSelectorTest, MatchesAsTheServerDoes) {
  for (const char* text : {"", "app", "app=web", " app == web , !b", "b!=c", "app in (db, web)",
                           "b notin (c)", "x.io/n>6"}) {
    EXPECT_TRUE(LabelSelector::Parse(text)->Matches(kObject)) << text;
  }
  for (const char* text :
       {"b", "!app", "app=", "b=", "app!=web", "app,b in (c)", "x.io/n<7", "app>1"}) {
    EXPECT_FALSE(LabelSelector::Parse(text)->Matches(kObject)) << text;
  }
}

TEST(LabelSelectorTest, RefusesMalformedText) {
  for (const char* text :
       {"a,", "=b", "a b", "a in b", "a in (b", "a=b c", "!a=b", "a>x", "a=b&c"}) {
    EXPECT_FALSE(LabelSelector::Parse(text)) << text;
  }
}

TEST(LabelSelectorTest, HasACanonicalForm) {
  EXPECT_EQ(LabelSelector::Parse("c notin(2, 1), b in (x), !a")->ToString(),
            "!a,b=x,c notin (1,2)");
}

TEST(FieldSelectorTest, ReadsEscapesAndTakesAnOmittedFieldForEmpty) {
  const auto selector = FieldSelector::Parse(R"(spec.on==true,metadata.name=a\,b,spec.off=,x!=y)");
  EXPECT_TRUE(selector->Matches(kObject));
  EXPECT_EQ(selector->SelectedName(), "a,b");
  EXPECT_EQ(selector->ToString(), R"(metadata.name=a\,b,spec.off=,spec.on=true,x!=y)");
  EXPECT_FALSE(FieldSelector::Parse("spec.on!=true")->Matches(kObject));
  for (const char* text : {"a", "=b", "a!b", "a=b=c", R"(a=\b)"}) {
    EXPECT_FALSE(FieldSelector::Parse(text)) << text;
  }
}

TEST(TargetTest, NamesAndQueryValuesAreEscaped) {
  EXPECT_EQ(Target({"apps", "v1", "sets"}, "ns", "a?b #c", "status").Query("q", "x&y=z").str(),
            "/apis/apps/v1/namespaces/ns/sets/a%3Fb%20%23c/status?q=x%26y%3Dz");
  EXPECT_FALSE(IsPathSegment(".."));
  EXPECT_FALSE(IsPathSegment("a/b"));
}

TEST(ResourceVersionTest, ComparesAsNumbersOfAnyLengthAndOtherwiseNotAtAll) {
  EXPECT_TRUE(VersionBefore("99999999999999999999", "100000000000000000000"));
  EXPECT_FALSE(VersionBefore("a", "b"));
  EXPECT_TRUE(VersionReached("a", "a"));
}

TEST(FieldSelectorTest, BuiltInFieldsThatAreNoPathsMatchAsOnTheServer) {
  const auto matches = [](const char* selector, const std::string& object) {
    return FieldSelector::Parse(selector)->Matches(json::JsonView::Trusted(object));
  };
  const std::string job = R"({"apiVersion":"batch/v1","kind":"Job")";
  EXPECT_TRUE(matches("status.successful=1", job + R"(,"status":{"succeeded":1}})"));
  EXPECT_TRUE(matches("status.successful=0", job + "}"));
  EXPECT_FALSE(matches("status.successful!=0", job + "}"));
  EXPECT_TRUE(
      matches("source=a", R"({"apiVersion":"v1","kind":"Event","reportingComponent":"a"})"));
  EXPECT_TRUE(matches("spec.paused!=false", R"({"apiVersion":"a/v1","kind":"Custom"})"));
}

}  // namespace
}  // namespace davit::kube
