#include "host/plugin/manifest/manifest.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <ctime>

#include "host/plugin/manifest/permissions.h"

namespace davit::plugin {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

base::Result<Manifest> With(const std::string& members) {
  return ParseManifest(R"({"name":"p","version":"1",)" + members + "}");
}

auto Suggests(const std::string& member, const std::string& meant) {
  return HasSubstr(member + "\" is ignored; did you mean \"" + meant + "\"?");
}

TEST(ManifestWarningsTest, EachIgnoredMemberIsNamedAtEveryLevel) {
  const auto manifest = With(R"("descripton":"","controllers":[{"name":"c","key":[]}],
      "watches":[{"version":"v1","resource":"pods","label_selector":"a",
                  "indexes":[{"name":"i","path":["a"],"paths":[]}],
                  "triggers":[{"controller":0,"map":"self","name_prefix":"x"}]}],
      "permissions":[{"resource":"secrets","verbs":["get"],"resourceNames":["a"],"verbs":[]}],
      "metrics":[{"name":"m","type":"gauge","label":[]}])");
  EXPECT_THAT(
      manifest->warnings,
      ElementsAre(Suggests("descripton", "description"), Suggests("controllers[0].key", "keys"),
                  Suggests("watches[0].label_selector", "labelSelector"),
                  HasSubstr(R"("watches[0].indexes[0].paths" is ignored; it needs "abiLevel": 2)"),
                  Suggests("watches[0].triggers[0].name_prefix", "namePrefix"),
                  Suggests("permissions[0].resourceNames", "names"),
                  HasSubstr(R"("permissions[0].verbs" is repeated)"),
                  Suggests("metrics[0].label", "labels")));
}

TEST(ManifestWarningsTest, EveryMemberOfTheAbiIsKnown) {
  EXPECT_THAT(With(R"("description":"","configSchema":{"type":"object"},"events":[],"http":true,
      "controllers":[{"name":"c","keys":[]}],
      "watches":[{"group":"g","version":"v1","resource":"r","namespace":"n","labelSelector":"",
          "fieldSelector":"","fields":[],"managedFields":true,"changes":[],"resyncMs":1000,
          "optional":true,"handler":true,"indexes":[{"name":"i","path":["a"]}],
          "triggers":[{"controller":0,"map":"self","namePrefix":"","ownerGroup":"","ownerKind":"",
              "anyOwner":true,"clusterScoped":true,"key":"","path":[],"skipOwnCreates":true,
              "skipUnalteredCreates":true}]}],
      "permissions":[{"group":"","resource":"r","subresource":"","namespace":"","names":[],
                      "verbs":["get"]}],
      "metrics":[{"name":"m","type":"gauge","help":"","labels":[],"buckets":[]}])")
                  ->warnings,
              ElementsAre());
}

TEST(ManifestWarningsTest, AnErrorPointsToTheMisspeltMember) {
  EXPECT_THAT(With(R"("permissions":[{"resource":"r","verb":["get"]}])").error().message,
              Suggests("permissions[0].verb", "verbs"));
}

TEST(ManifestWarningsTest, AResyncUnderASecondIsRaised) {
  const auto manifest = With(R"("watches":[{"version":"v1","resource":"a","resyncMs":0},
                                           {"version":"v1","resource":"b","resyncMs":999}])");
  EXPECT_EQ(manifest->watches[0].resync, 0s);
  EXPECT_EQ(manifest->watches[1].resync, 1s);
  EXPECT_THAT(manifest->warnings, ElementsAre(HasSubstr("watches[1].resyncMs is raised")));
}

std::clock_t CpuTimeToCheckPermissions(size_t count) {
  std::string names = R"("0")";
  for (size_t i = 1; i < count; ++i) names += ",\"" + std::to_string(i) + "\"";
  const std::clock_t start = std::clock();
  const auto granted = AccessOf(
      *With(R"("permissions":[{"resource":"r","verbs":["get"],"names":[)" + names + "]}]"));
  EXPECT_EQ(granted.size(), count);
  for (const ResourceAttributes& access : granted) EXPECT_TRUE(Allows(granted, access));
  return std::clock() - start;
}

TEST(LargeManifestTest, TheCostOfPermissionsIsLessThanQuadratic) {
  EXPECT_LT(CpuTimeToCheckPermissions(15'000), 250 * CpuTimeToCheckPermissions(500));
}

TEST(AllowsTest, AnEmptyNamespaceOrNameCoversAll) {
  const auto access = [](const char* name_space, const char* name) {
    return ResourceAttributes{name_space, "", "r", "", name, "get"};
  };
  for (const ResourceAttributes& wide : {access("", ""), access("a", ""), access("", "x")}) {
    EXPECT_TRUE(Allows({wide}, access("a", "x")));
    EXPECT_FALSE(Allows({access("a", "x")}, wide));
    EXPECT_THAT(Minimal({wide, access("a", "x")}), ElementsAre(wide));
  }
  EXPECT_FALSE(Allows({access("b", ""), access("", "y")}, access("a", "x")));
}

}  // namespace
}  // namespace davit::plugin
