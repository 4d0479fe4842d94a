#pragma once

#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "davit/json.h"
#include "davit/testing/cluster_test.h"

namespace davit::test {

// A fixture whose tests run with the plugin in the host, and again in a child process.
class IsolationTest : public testing::ClusterTest,
                      public ::testing::WithParamInterface<std::string> {
 protected:
  // Starts a host with the one plugin of the config entry `plugin`, and waits until that runs.
  testing::HostProcess& RunPlugin(Json plugin, testing::Access access = {},
                                  std::vector<std::string> arguments = {}) {
    plugin.Edit("isolation") = GetParam();
    testing::HostProcess& host =
        StartHost({.config = testing::ConfigWith({plugin}), .arguments = std::move(arguments)},
                  std::move(access));
    EXPECT_TRUE(host.WaitForState(plugin["name"].AsString(), "running"));
    return host;
  }
};

}  // namespace davit::test

#define DAVIT_TEST_BOTH_ISOLATIONS(Fixture)                                          \
  INSTANTIATE_TEST_SUITE_P(Isolation, Fixture, ::testing::Values("none", "process"), \
                           [](const auto& mode) { return mode.param; })
