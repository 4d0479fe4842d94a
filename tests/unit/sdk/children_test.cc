// Children, and with it the fast level's server-side apply.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "davit/testing/plugin_rig.h"

namespace davit::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class ChildrenTest : public ::testing::Test {
 protected:
  ChildrenTest() {
    Want(R"({"spec":{"replicas":1,"args":["a"],"env":[{"name":"A","value":"1"},{"name":"B"}]}})");
    rig_.TakeWrites();
  }

  std::vector<Outcome> Want(const char* child, const std::string& parent = "parent") {
    rig_.Put(kConfigMaps, NewObject(kConfigMaps, {"shop", parent}, {{"data", {{"child", child}}}})
                              .Set("metadata.labels.parent", "true"));
    return rig_.Settle();
  }
  void Edit(const Path& path, const Json& value) {
    rig_.Put(kDeployments, rig_.Get(kDeployments, child_).Set(path, value));
    rig_.Settle();
  }
  Json spec() const { return rig_.Get(kDeployments, child_)["spec"]; }

  const Key child_{"shop", "child"};
  PluginRig rig_{{.path = KEEPER}};
};

TEST_F(ChildrenTest, WhatIsNoLongerWantedGoesAndWhatOthersAddedStays) {
  Edit("spec.paused", true);
  Edit("spec.env", spec()["env"].Append({{"name", "C"}}));
  EXPECT_THAT(rig_.TakeWrites(), IsEmpty());

  Want(R"({"spec":{"env":[{"name":"A"}]}})");

  EXPECT_EQ(spec().Dump(), R"({"env":[{"name":"A"},{"name":"C"}],"paused":true})");
  EXPECT_THAT(rig_.TakeWrites(), SizeIs(1));
}

TEST_F(ChildrenTest, EachDriftIsUndoneByOneWrite) {
  const Json wanted = spec();
  for (const auto& [path, value] : {std::pair<const char*, Json>("spec.replicas", 2),
                                    {"spec.args", Json::Array({"a", "b"})},
                                    {"spec.env[0].value", "2"},
                                    {"spec.env", Json::Array({{{"name", "B"}}})},
                                    {"spec", nullptr}}) {
    Edit(path, value);
    EXPECT_EQ(spec(), wanted) << path;
    EXPECT_THAT(rig_.TakeWrites(), SizeIs(1)) << path;
  }
}

TEST_F(ChildrenTest, TheChildOfAnotherParentIsRefused) {
  EXPECT_THAT(Want("{}", "rival").at(0).message, HasSubstr("controlled by the ConfigMap parent"));
  EXPECT_THAT(rig_.TakeWrites(), IsEmpty());
}

TEST_F(ChildrenTest, AParentThatIsMadeAgainAdoptsTheChild) {
  rig_.Delete(kConfigMaps, {"shop", "parent"});
  Want("{}");

  const Json owners = rig_.Get(kDeployments, child_).At("metadata.ownerReferences");
  ASSERT_EQ(owners.size(), 1U);
  EXPECT_EQ(owners[0]["uid"], rig_.Get(kConfigMaps, {"shop", "parent"}).At("metadata.uid"));
}

}  // namespace
}  // namespace davit::testing
