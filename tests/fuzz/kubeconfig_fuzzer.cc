// Loading only describes a connection. The code that opens one, or runs an exec plugin, is not
// linked.
#include <cstdlib>
#include <string>

#include "host/json/json_view.h"
#include "host/kube/kubeconfig.h"
#include "tests/fuzz/fake_file.h"
#include "tests/fuzz/fuzzing.h"

namespace davit::test {
namespace {

void Check(const kube::RestConfig& config) {
  const net::Url& server = config.route.server;
  Require(server.secure() || server.scheme == "http", "the server speaks HTTP");
  Require(!server.target.ends_with('/'), "a path can follow the server's prefix");
  Require(!config.skip_verification || config.authorities.empty(), "no authority is ignored");
  Require(config.certificate.empty() == config.key.empty(), "a certificate comes with its key");
  const bool has_credential =
      !config.token.empty() || !config.certificate.empty() || !config.basic_authorization.empty();
  Require(server.secure() || (!has_credential && !config.exec), "plain HTTP gets no credential");
  for (const auto* material :
       {&config.authorities, &config.certificate, &config.key, &config.token}) {
    Require(material->file.empty() || material->file.starts_with('/'), "a path is absolute");
  }
  if (!config.exec) return;
  Require(!has_credential, "an exec plugin runs only if there is no other credential");
  const std::string& extension = config.exec->cluster_extension;
  Require(extension.empty() || json::JsonView::Parse(extension), "an extension is JSON");
}

}  // namespace

void Fuzz(std::string_view input) {
  for (const char* name : {"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"})
    unsetenv(name);
  const std::string file = SetFakeFile(input);
  try {
    Check(kube::LoadRestConfig({.kubeconfig = file}));
  } catch (const base::StatusError& error) {
    const std::string_view message = error.what();
    Require(message.starts_with(file + ':'), "a refusal names the file");
    Require(!HasControlCharacter(message), "a refusal is one line, and safe for a terminal");
  }
}

}  // namespace davit::test
