#include "tests/e2e/shipping/registry.h"

#include "host/base/encoding.h"
#include "sdk/testkit/authority.h"
#include "tests/e2e/operations/support.h"

namespace davit::test {

Registry::Registry(bool with_password) {
  const testing::internal::Authority authority;
  const auto [certificate, key] = authority.IssueServer();
  folder_.Write("ca.crt", authority.certificate());
  Json config = {{"version", "0.1"}};
  config.Set("storage.filesystem.rootdirectory", folder_ / "data").Set("http.addr", host());
  config.Set("http.tls", {{"certificate", folder_.Write("tls.crt", certificate)},
                          {"key", folder_.Write("tls.key", key)}});
  if (with_password) {
    const char* const bcrypt = "me:$2b$04$VtdANXExLVxjUWjXrIPwMezp2lK5FjtoxXQ0cbmsjLH2UazwRa68O\n";
    config.Set("auth.htpasswd", {{"realm", "test"}, {"path", folder_.Write("htpasswd", bcrypt)}});
  }
  folder_.Write("config.yaml", config.Dump());
  folder_.Write("auth.json", Json{{"auths", {{host(), {{"auth", "bWU6c2VjcmV0"}}}}}}.Dump());
  Start();
}

void Registry::Start() {
  process_ = std::make_unique<testing::Process>(
      std::vector<std::string>{"docker-registry", "serve", folder_ / "config.yaml"});
  if (!process_->WaitForLog({"listening on"})) throw std::runtime_error(process_->Log());
}

Json Registry::HostSettings() const {
  return {{"registries", Json::Array({Json{{"host", host()}, {"caFile", ca_file()}}})},
          {"registryAuthFile", folder_ / "auth.json"}};
}

std::string Registry::Push(const std::string& content) const {
  folder_.Write("plugin.so", content);
  return OutputOf(
      {"oras", "push", "--ca-file", ca_file(), "--registry-config", "auth.json", "--artifact-type",
       "application/vnd.davit.plugin.v1", host() + "/acme/plugin:1",
       "plugin.so:application/vnd.davit.plugin.so.v1", "--format=go-template={{.reference}}"},
      {.directory = folder_.path()});
}

std::string Registry::FileOf(const std::string& content) const {
  const std::string sum = base::Sha256Hex(content);
  return folder_ /
         ("data/docker/registry/v2/blobs/sha256/" + sum.substr(0, 2) + "/" + sum + "/data");
}

}  // namespace davit::test
