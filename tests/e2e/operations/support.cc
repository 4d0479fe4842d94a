#include "tests/e2e/operations/support.h"

#include <stdexcept>

#include "davit/testing/scratch.h"
#include "host/yaml/yaml.h"

namespace davit::test {

std::string OutputOf(const std::vector<std::string>& command,
                     const testing::ProcessOptions& options) {
  const testing::CommandResult result = testing::RunCommand(command, options);
  if (result.status != 0) throw std::runtime_error(command[0] + ": " + result.out + result.err);
  return result.out;
}

std::vector<Json> ParseYaml(const std::string& text) {
  std::vector<Json> documents;
  for (size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
    end = text.find("\n---\n", start);
    const auto node = yaml::YamlNode::Parse(text.substr(start, end - start), "output");
    if (node.present()) documents.push_back(Json::Parse(node.ToJson()));
  }
  return documents;
}

Json ConfigIn(const Json& config_map) {
  return ParseYaml(config_map["data"]["config.yaml"].AsString()).at(0);
}

Json LabelerFor(const std::string& name_space) {
  return {{"name", "lease-labeler"},
          {"config", {{"label", name_space}, {"namespace", name_space}}}};
}

bool LabelsAHolder(testing::ApiClient& client, const std::string& name_space) {
  const Json node = client.Create(testing::Ref("v1", "Node", "", name_space).With());
  client.Create(testing::Ref("coordination.k8s.io/v1", "Lease", name_space, "cilium-l2announce-a")
                    .With({{"spec", {{"holderIdentity", name_space}}}}));
  return testing::Eventually(
      [&] { return client.Get(node)["metadata"]["labels"][name_space] == "true"; });
}

testing::Environment AsInCluster(const testing::ControlPlane& cluster, const testing::User& user,
                                 const std::string& name_space, const std::string& folder) {
  testing::WriteFile(folder + "/token", user.token);
  testing::WriteFile(folder + "/ca.crt", cluster.ca_pem());
  testing::WriteFile(folder + "/namespace", name_space);
  const std::string url = cluster.url();
  return {{"KUBERNETES_SERVICE_HOST", "127.0.0.1"},
          {"KUBERNETES_SERVICE_PORT", url.substr(url.rfind(':') + 1)},
          {"HOME", folder}};
}

}  // namespace davit::test
