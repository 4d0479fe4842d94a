#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "davit/resource.h"
#include "tests/fixtures/puppet/puppet_test.h"

namespace davit::test {

using testing::Ref;

// Runs a command of the host's program with that config.
inline testing::CommandResult Davit(std::vector<std::string> command, const Json& config) {
  const testing::TempDir folder;
  command.insert(command.begin(), testing::DavitProgram());
  command.insert(command.end(), {"--config", folder.Write("config.json", config.Dump())});
  return testing::RunCommand(command, {}, testing::kPatience);
}

// Gives its output to `kubectl apply`.
inline void ApplyOutputOf(const std::vector<std::string>& command, const Json& config) {
  const testing::CommandResult printed = Davit(command, config);
  const testing::CommandResult applied =
      testing::ClusterTest::cluster().Kubectl({"apply", "--server-side", "-f", "-"}, printed.out);
  if (applied.status != 0) throw std::runtime_error(printed.err + applied.err);
}

// A ServiceAccount that has exactly the roles that `davit rbac` prints.
inline testing::Access PrintedAccess(const Json& config, const std::string& name_space) {
  ApplyOutputOf({"rbac", "--namespace", name_space, "--service-account", "davit"}, config);
  return {.user = testing::ClusterTest::cluster().ServiceAccountUser(name_space, "davit")};
}

// The entries of /status for the caches of that resource.
inline std::vector<Json> CachesOf(const HostProcess& host, const std::string& resource) {
  std::vector<Json> caches = host.Status()["caches"].items();
  std::erase_if(caches, [&](const Json& cache) {
    return !cache["resource"].AsString().starts_with(resource);
  });
  return caches;
}

class LevelTwoTest : public BothModesTest {
 protected:
  LevelTwoTest() { puppet_.manifest().Edit("abiLevel") = 2; }

  // Has the puppet run the steps that OnReconcile gave it for `name`, and returns the result of the
  // one with that label.
  Json Trigger(const std::string& name) {
    Put(name);
    return puppet_.ResultOf(name);
  }

  void Prepare(const std::string& name, uint32_t operation, const Json& request) {
    puppet_.OnReconcile(name, {Invoke(operation, request, {{"label", name}})});
  }
};

}  // namespace davit::test
