#pragma once

#include <string>
#include <vector>

#include "tests/fixtures/puppet/puppet_test.h"

namespace davit::test {

using ::testing::AllOf;
using testing::CommandResult;
using ::testing::HasSubstr;
using ::testing::Not;

inline CommandResult Davit(std::vector<std::string> words) {
  words.insert(words.begin(), testing::DavitProgram());
  return testing::RunCommand(words);
}

class IncidentTest : public PuppetTest {
 protected:
  std::string KeyOf(const std::string& name) const { return ns() + "/" + name; }

  Json Explain(const HostProcess& host, const std::string& name) const {
    return Json::Parse(host.Get("/explain?plugin=subject&key=" + KeyOf(name)).body);
  }

  // Once the key has had that many reconciles.
  Json Await(const HostProcess& host, const std::string& name, size_t reconciles) const {
    Json explanation;
    EXPECT_TRUE(Eventually([&] {
      explanation = Explain(host, name);
      return explanation["history"].size() >= reconciles && explanation["state"] != "running";
    })) << explanation;
    return explanation;
  }

  Json PatchStep(const std::string& name, const Json& data) const {
    return Invoke(DAVIT_OP_PATCH, Target(name, {{"patch", {{"data", data}}}}), {{"label", name}});
  }

  Puppet puppet_{"subject", ns()};
};

}  // namespace davit::test
