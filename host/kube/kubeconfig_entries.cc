#include "host/kube/kubeconfig_entries.h"

#include <fmt/core.h>

#include "host/base/encoding.h"
#include "host/base/text.h"

namespace davit::kube {
namespace {

using base::YamlNode;

std::string ReadPath(const KubeconfigEntry& entry, std::string_view key) {
  const std::string path = entry.node[key].String();
  if (path.starts_with("-----BEGIN")) entry.node[key].Fail("expected a file's name, not PEM text");
  return path.empty() ? "" : (entry.folder / path).lexically_normal().string();
}

// KEY names a file, and KEY-data holds the same in base64.
Material ReadPem(const KubeconfigEntry& entry, const std::string& key) {
  const YamlNode encoded = entry.node[key + "-data"];
  const auto data = base::Base64Decode(encoded.String());
  if (!data) encoded.Fail("expected PEM text in base64");
  Material material{.data = *data, .file = ReadPath(entry, key)};
  if (!material.data.empty() && !material.file.empty()) {
    encoded.Fail(fmt::format("{} is set too; give only one of them", key));
  }
  return material;
}

net::Url ReadUrl(const YamlNode& node, std::string_view default_scheme) {
  std::string text = node.String();
  if (text.empty()) node.Fail("a URL is required");
  if (text.find("://") == std::string::npos) text = fmt::format("{}://{}", default_scheme, text);
  const auto url = net::Url::Parse(text);
  if (!url) node.Fail(url.error().message);
  return *url;
}

void ReadServer(const YamlNode& node, Profile& profile) {
  const bool has_tls = !profile.authorities.empty() || profile.skip_verification;
  net::Url& server = profile.route.server = ReadUrl(node, has_tls ? "https" : "http");
  if (server.scheme == "socks5") node.Fail("expected an https:// or http:// URL");
  std::string& prefix = server.target;
  prefix = prefix.substr(0, prefix.find('?'));
  while (prefix.ends_with('/')) prefix.pop_back();
}

void ReadAuthProvider(const YamlNode& provider, Profile& profile) {
  const std::string name = provider["name"].String();
  if (name == "oidc") {
    profile.token.data = provider["config"]["id-token"].String();
    constexpr std::string_view kAdvice = "use an exec plugin such as kubelogin";
    if (profile.token.data.empty()) provider.Fail(fmt::format("it has no id-token; {}", kAdvice));
    profile.warnings.push_back(
        fmt::format("the oidc auth-provider's id-token is not renewed; {}", kAdvice));
    return;
  }
  static const std::map<std::string, std::string> kSuccessors = {
      {"azure", "kubelogin"},
      {"gcp", "gke-gcloud-auth-plugin"},
      {"openstack", "client-keystone-auth"}};
  const auto successor = kSuccessors.find(name);
  if (successor == kSuccessors.end()) {
    provider.Fail(fmt::format("there is no auth-provider {}; use exec", base::Quote(name)));
  }
  provider.Fail(fmt::format("kubectl has dropped the {} auth-provider; use the exec plugin {}",
                            name, successor->second));
}

void ReadExecVersion(const YamlNode& exec, ExecConfig& config) {
  const std::string group = "client.authentication.k8s.io/";
  const YamlNode version = exec["apiVersion"];
  config.api_version = version.String();
  if (config.api_version != group + "v1" && config.api_version != group + "v1beta1") {
    version.Fail(fmt::format(
        "{}expected {}v1 or v1beta1",
        config.api_version == group + "v1alpha1" ? "kubectl has dropped v1alpha1; " : "", group));
  }
  const YamlNode mode_node = exec["interactiveMode"];
  const std::string mode =
      mode_node.String(config.api_version.ends_with("v1") ? "" : "IfAvailable");
  if (mode != "Never" && mode != "IfAvailable" && mode != "Always") {
    mode_node.Fail("expected Never, IfAvailable or Always");
  }
  config.may_use_terminal = mode != "Never";
  config.needs_terminal = mode == "Always";
}

ExecConfig ReadExec(const YamlNode& exec, const std::filesystem::path& folder,
                    const YamlNode& cluster) {
  ExecConfig config{.command = exec["command"].String(),
                    .install_hint = exec["installHint"].String(),
                    .wants_cluster_info = exec["provideClusterInfo"].Bool()};
  ReadExecVersion(exec, config);
  if (config.command.empty()) exec["command"].Fail("a command is required");
  if (config.command.find('/') != std::string::npos) {
    config.command = (folder / config.command).lexically_normal();
  }
  for (const YamlNode& argument : exec["args"].Elements()) {
    config.arguments.push_back(argument.String());
  }
  for (const YamlNode& variable : exec["env"].Elements()) {
    const std::string name = variable["name"].String();
    if (name.empty()) variable["name"].Fail("a name is required");
    config.environment[name] = variable["value"].String();
  }
  for (const YamlNode& extension : cluster["extensions"].Elements()) {
    if (extension["name"].String() == "client.authentication.k8s.io/exec") {
      config.cluster_extension = extension["extension"].ToJson();
    }
  }
  return config;
}

net::Headers ReadImpersonation(const YamlNode& user) {
  net::Headers headers;
  const auto add = [&](std::string name, const YamlNode& value) {
    if (!value.String().empty()) headers.push_back({std::move(name), value.String()});
  };
  add("Impersonate-Uid", user["as-uid"]);
  for (const YamlNode& group : user["as-groups"].Elements()) add("Impersonate-Group", group);
  for (const base::YamlMember& extra : user["as-user-extra"].Members()) {
    for (const YamlNode& value : extra.value.Elements()) {
      add("Impersonate-Extra-" + base::PercentEncode(extra.name), value);
    }
  }
  if (!headers.empty() && user["as"].String().empty()) {
    user["as"].Fail("it is required with as-uid, as-groups or as-user-extra");
  }
  add("Impersonate-User", user["as"]);
  return headers;
}

void ReadCredentials(const KubeconfigEntry& user, const KubeconfigEntry& cluster,
                     Profile& profile) {
  const YamlNode& node = user.node;
  profile.certificate = ReadPem(user, "client-certificate");
  profile.key = ReadPem(user, "client-key");
  if (profile.certificate.empty()) {
    profile.key = {};
  } else if (profile.key.empty()) {
    node.Fail("a client certificate needs client-key or client-key-data");
  }
  profile.token = {.data = node["token"].String(), .file = ReadPath(user, "tokenFile")};
  if (const std::string name = node["username"].String(); !name.empty()) {
    if (!profile.token.empty()) node["username"].Fail("a token is set too; give only one of them");
    profile.basic_authorization = net::BasicAuthorization(name, node["password"].String());
  }
  if (node["auth-provider"].present()) {
    if (node["exec"].present())
      node["exec"].Fail("auth-provider is set too; give only one of them");
    ReadAuthProvider(node["auth-provider"], profile);
  }
  if (node["exec"].present()) {
    ExecConfig exec = ReadExec(node["exec"], user.folder, cluster.node);
    if (profile.token.empty() && profile.certificate.empty() &&
        profile.basic_authorization.empty()) {
      profile.exec = std::move(exec);
    }
  }
}

}  // namespace

void ReadCluster(const KubeconfigEntry& cluster, Profile& profile) {
  const YamlNode& node = cluster.node;
  profile.authorities = ReadPem(cluster, "certificate-authority");
  const YamlNode insecure = node["insecure-skip-tls-verify"];
  profile.skip_verification = insecure.Bool();
  if (profile.skip_verification) {
    if (!profile.authorities.empty()) {
      insecure.Fail("a certificate authority is set too; give only one of them");
    }
    profile.warnings.emplace_back(
        "insecure-skip-tls-verify is set: anyone on the path can pose as the API server");
  }
  ReadServer(node["server"], profile);
  profile.route.tls_server_name = node["tls-server-name"].String();
  if (!node["proxy-url"].String().empty()) profile.route.proxy = ReadUrl(node["proxy-url"], "http");
}

void ReadUser(const KubeconfigEntry& user, const KubeconfigEntry& cluster, Profile& profile) {
  profile.impersonation = ReadImpersonation(user.node);
  if (profile.route.server.secure()) {
    ReadCredentials(user, cluster, profile);
  } else if (!user.node.Members().empty()) {
    profile.warnings.emplace_back("no credentials are sent, because the server's URL is not https");
  }
}

}  // namespace davit::kube
