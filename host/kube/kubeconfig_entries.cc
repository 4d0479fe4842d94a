#include "host/kube/kubeconfig_entries.h"

#include <fmt/core.h>

#include "host/base/encoding.h"
#include "host/base/text.h"
#include "host/net/url.h"

namespace davit::kube {
namespace {

using yaml::YamlNode;

// kubectl ignores unknown keys. The key is not quoted, as "token:SECRET" can be one.
void WarnOfMisspeltKeys(const YamlNode& node, const std::vector<std::string>& keys,
                        RestConfig& config) {
  for (const yaml::YamlMember& member : node.Members()) {
    if (const auto meant = base::Nearest(member.name, keys); meant && *meant != member.name) {
      config.warnings.push_back(fmt::format("{}: this unknown key is ignored; did you mean {}?",
                                            member.key.Place(), base::Quote(*meant)));
    }
  }
}

// `key` names a file, whose content could stand under `inline_key` instead.
Material ReadFileName(const KubeconfigEntry& entry, std::string_view key,
                      std::string_view inline_key) {
  const YamlNode node = entry.node[key];
  const std::string path = node.String();
  if (path.empty()) return {};
  if (path.find("-----BEGIN") != std::string::npos) {
    node.Fail(fmt::format("expected a file's name, not PEM text; did you mean \"{}\", in base64?",
                          inline_key));
  }
  std::string advice =
      fmt::format("if the value is not a file's name, did you mean \"{}\"?", inline_key);
  if (path.starts_with('~') || path.starts_with('$')) {
    advice = "~ and variables are not expanded";
  } else if (!path.starts_with('/')) {
    advice = fmt::format("a relative path starts at {}; {}", base::Printable(entry.folder.string()),
                         advice);
  }
  return {.file = (entry.folder / path).lexically_normal(),
          .origin = fmt::format("the file that {} names at {}", key, node.Place()),
          .advice = std::move(advice)};
}

// KEY names a file, and KEY-data holds the same in base64.
Material ReadPem(const KubeconfigEntry& entry, const std::string& key) {
  const YamlNode encoded = entry.node[key + "-data"];
  const auto data = base::Base64Decode(encoded.String());
  if (!data && encoded.String().find('.') != std::string::npos) {
    encoded.Fail(
        fmt::format("expected PEM text in base64; for a file's name, did you mean \"{}\"?", key));
  }
  if (!data) encoded.Fail("expected PEM text in base64");
  Material material = ReadFileName(entry, key, key + "-data");
  material.data = *data;
  if (!material.data.empty() && !material.file.empty()) {
    encoded.Fail(fmt::format("{} is set too; give only one of them", key));
  }
  return material;
}

// In "https://me:12/34@host:6443", parts of the password would be logged as the port and the path.
bool HasUnescapedLogin(std::string_view url) {
  url.remove_prefix(url.find("://") + 3);
  const size_t at = url.rfind('@');
  if (at == std::string_view::npos || at < url.find_first_of("/?#")) return false;
  const std::string_view after = url.substr(at + 1);
  const auto place = net::HostPort::Parse(after.substr(0, after.find('/')));
  return place && place->port;
}

net::Url ReadUrl(const YamlNode& node, std::string_view default_scheme) {
  std::string text = node.String();
  if (text.empty()) node.Fail("a URL is required");
  if (text.find("://") == std::string::npos) text = fmt::format("{}://{}", default_scheme, text);
  if (HasUnescapedLogin(text)) {
    node.Fail(R"(in a user or password, write "/" as %2F, "?" as %3F and "#" as %23)");
  }
  const auto url = net::Url::Parse(text);
  if (!url) node.Fail(url.error().message);
  return *url;
}

void ReadServer(const YamlNode& node, RestConfig& config) {
  const bool has_tls = !config.authorities.empty() || config.skip_verification;
  net::Url& server = config.route.server = ReadUrl(node, has_tls ? "https" : "http");
  if (server.scheme == "socks5") node.Fail("expected an https:// or http:// URL");
  std::string& prefix = server.target;
  prefix = prefix.substr(0, prefix.find('?'));
  while (prefix.ends_with('/')) prefix.pop_back();
}

void ReadAuthProvider(const YamlNode& provider, RestConfig& config) {
  const std::string name = provider["name"].String();
  if (name == "oidc") {
    if (!config.token.empty()) return;  // kubectl prefers it too.
    config.token.data = provider["config"]["id-token"].String();
    constexpr std::string_view kAdvice = "use an exec plugin such as kubelogin";
    if (config.token.data.empty()) provider.Fail(fmt::format("it has no id-token; {}", kAdvice));
    config.warnings.push_back(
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
  std::string mode = mode_node.String();
  if (mode.empty() && config.api_version.ends_with("v1beta1")) mode = "IfAvailable";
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
  for (const yaml::YamlMember& extra : user["as-user-extra"].Members()) {
    for (const YamlNode& value : extra.value.Elements()) {
      add("Impersonate-Extra-" + net::PercentEncode(extra.name), value);
    }
  }
  if (!headers.empty() && user["as"].String().empty()) {
    user["as"].Fail("it is required with as-uid, as-groups or as-user-extra");
  }
  add("Impersonate-User", user["as"]);
  return headers;
}

void ReadCredentials(const KubeconfigEntry& user, const KubeconfigEntry& cluster,
                     RestConfig& config) {
  const YamlNode& node = user.node;
  config.certificate = ReadPem(user, "client-certificate");
  if (!config.certificate.empty()) {
    config.key = ReadPem(user, "client-key");
    if (config.key.empty()) node.Fail("a client certificate needs client-key or client-key-data");
  }
  config.token = ReadFileName(user, "tokenFile", "token");
  config.token.data = node["token"].String();
  if (const std::string name = node["username"].String(); !name.empty()) {
    if (!config.token.empty()) node["username"].Fail("a token is set too; give only one of them");
    config.basic_authorization = net::BasicAuthorization(name, node["password"].String());
  }
  if (node["auth-provider"].present()) {
    if (node["exec"].present())
      node["exec"].Fail("auth-provider is set too; give only one of them");
    ReadAuthProvider(node["auth-provider"], config);
  }
  if (node["exec"].present()) {
    ExecConfig exec = ReadExec(node["exec"], user.folder, cluster.node);
    if (config.token.empty() && config.certificate.empty() && config.basic_authorization.empty()) {
      config.exec = std::move(exec);
    }
  }
}

}  // namespace

void ReadCluster(const KubeconfigEntry& cluster, RestConfig& config) {
  const YamlNode& node = cluster.node;
  WarnOfMisspeltKeys(node,
                     {"server", "certificate-authority", "certificate-authority-data",
                      "insecure-skip-tls-verify", "tls-server-name", "proxy-url"},
                     config);
  config.authorities = ReadPem(cluster, "certificate-authority");
  const YamlNode insecure = node["insecure-skip-tls-verify"];
  config.skip_verification = insecure.Bool();
  if (config.skip_verification) {
    if (!config.authorities.empty()) {
      insecure.Fail("a certificate authority is set too; give only one of them");
    }
    config.warnings.emplace_back(
        "insecure-skip-tls-verify is set: anyone on the path can pose as the API server");
  }
  ReadServer(node["server"], config);
  config.route.tls_server_name = node["tls-server-name"].String();
  if (!node["proxy-url"].String().empty()) config.route.proxy = ReadUrl(node["proxy-url"], "http");
}

void ReadUser(const KubeconfigEntry& user, const KubeconfigEntry& cluster, RestConfig& config) {
  WarnOfMisspeltKeys(user.node,
                     {"client-certificate", "client-certificate-data", "client-key",
                      "client-key-data", "token", "tokenFile", "username", "password", "as",
                      "as-uid", "as-groups", "as-user-extra", "exec", "auth-provider"},
                     config);
  config.impersonation = ReadImpersonation(user.node);
  if (config.route.server.secure()) {
    ReadCredentials(user, cluster, config);
  } else if (!user.node.Members().empty()) {
    config.warnings.emplace_back("no credentials are sent, because the server's URL is not https");
  }
}

}  // namespace davit::kube
