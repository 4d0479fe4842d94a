// Runs the built plugin through the real ABI, with no cluster.
#include <davit/testing/plugin_rig.h>
#include <gtest/gtest.h>

#include "api.h"

namespace {

TEST(PluginTest, AGreetingGetsItsConfigMapAndBecomesReady) {
  davit::testing::PluginRig rig({.path = PLUGIN_FILE});
  api::Greeting greeting;
  greeting.metadata.Edit().namespace_ = "default";
  greeting.metadata.Edit().name = "sample";
  greeting.spec.Edit().recipient = "world";

  rig.Put(api::Greeting::kResource, greeting);
  rig.Settle();

  EXPECT_EQ(rig.Get(davit::kConfigMaps, {"default", "sample-greeting"}).At("data.text"),
            "Hello, world");
  greeting =
      davit::FromJson<api::Greeting>(rig.Get(api::Greeting::kResource, {"default", "sample"}));
  EXPECT_EQ(*greeting.status->conditions->at(0).status, "True");
}

}  // namespace
