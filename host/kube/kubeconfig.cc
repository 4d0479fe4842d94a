#include "host/kube/kubeconfig.h"

#include <fmt/core.h>

#include <cstdlib>
#include <set>
#include <sstream>

#include "host/base/text.h"
#include "host/kube/kubeconfig_entries.h"
#include "host/net/proxy.h"
#include "host/os/files.h"

namespace davit::kube {
namespace {

namespace fs = std::filesystem;
using yaml::YamlNode;

std::string GetEnv(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// If stat fails for another reason, the file counts as present, so that reading it reports why.
bool IsMissing(const fs::path& path) {
  std::error_code error;
  return fs::status(path, error).type() == fs::file_type::not_found;
}

// The clusters, users or contexts of several files. The first file to use a name keeps it.
class NamedEntries {
 public:
  explicit NamedEntries(std::string kind) : kind_(std::move(kind)) {}

  void Add(const YamlNode& root, const fs::path& folder) {
    std::set<std::string> seen;
    for (const YamlNode& item : root[kind_ + "s"].Elements()) {
      const std::string name = item["name"].String();
      if (!seen.insert(name).second) {
        item["name"].Fail(fmt::format("a second {} is named {}", kind_, base::Quote(name)));
      }
      entries_.try_emplace(name, KubeconfigEntry{item[kind_], folder});
    }
  }

  bool Has(const std::string& name) const { return entries_.contains(name); }

  // `place` is where the name was given.
  const KubeconfigEntry& Get(const std::string& name, const std::string& place) const {
    if (const auto found = entries_.find(name); found != entries_.end()) return found->second;
    std::vector<std::string> names;
    names.reserve(entries_.size());
    for (const auto& entry : entries_) names.push_back(base::Printable(entry.first));
    std::erase(names, "");
    throw base::InvalidInput(
        fmt::format("{}: there is no {} {}; {}", place, kind_, base::Quote(name),
                    names.empty() ? "none is defined" : base::Suggest(name, names)));
  }

  const KubeconfigEntry& Get(const YamlNode& name) const {
    return Get(name.String(), name.Place());
  }

 private:
  std::string kind_;
  std::map<std::string, KubeconfigEntry> entries_;
};

RestConfig FromFiles(const std::vector<std::string>& files, const std::string& chosen_context) {
  RestConfig config{.source = base::Join(files, ":"), .context = chosen_context};
  NamedEntries clusters("cluster");
  NamedEntries users("user");
  NamedEntries contexts("context");
  for (const std::string& file : files) {
    const YamlNode root = YamlNode::Load(file, yaml::kMaxYamlBytes, yaml::YamlDialect::kKubectl);
    const fs::path folder = fs::absolute(file).parent_path();
    for (NamedEntries* const entries : {&clusters, &users, &contexts}) entries->Add(root, folder);
    if (config.context.empty()) config.context = root["current-context"].String();
  }
  if (config.context.empty() && !contexts.Has("")) {
    throw base::InvalidInput(config.source +
                             ": current-context is not set; set it, or pass --context");
  }

  const YamlNode& context = contexts.Get(config.context, config.source).node;
  if (const std::string name = context["namespace"].String(); !name.empty()) {
    config.name_space = name;
  }
  const KubeconfigEntry& cluster = clusters.Get(context["cluster"]);
  try {
    ReadCluster(cluster, config);
  } catch (const base::StatusError& error) {
    // A key that is missing may only be misspelt.
    config.warnings.insert(config.warnings.begin(), error.what());
    throw base::InvalidInput(base::Join(config.warnings, "; also, "));
  }
  // No credentials are sent over plain HTTP, so, as in kubectl, the user need not exist.
  const std::string user = context["user"].String();
  if (users.Has(user) || (!user.empty() && config.route.server.secure())) {
    ReadUser(users.Get(context["user"]), cluster, config);
  }
  return config;
}

fs::path ServiceAccountFolder() {
  const std::string folder = GetEnv("DAVIT_SERVICE_ACCOUNT_DIR");
  return fs::absolute(folder.empty() ? "/var/run/secrets/kubernetes.io/serviceaccount" : folder);
}

// Empty outside a pod.
std::string PodNamespace() {
  constexpr size_t kMaxNamespaceBytes = 1024;
  std::string name;
  if (const auto text = os::ReadFile(ServiceAccountFolder() / "namespace", kMaxNamespaceBytes)) {
    std::istringstream(*text) >> name;
  }
  return name;
}

Material ServiceAccountFile(const char* name) {
  const std::string file = ServiceAccountFolder() / name;
  return {.file = file, .origin = base::Printable(file)};
}

RestConfig FromServiceAccount() {
  std::string host = GetEnv("KUBERNETES_SERVICE_HOST");
  if (host.find(':') != std::string::npos && !host.starts_with('[')) host = "[" + host + "]";
  const auto server =
      net::Url::Parse(fmt::format("https://{}:{}", host, GetEnv("KUBERNETES_SERVICE_PORT")));
  if (!server) {
    throw base::InvalidInput("KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT: " +
                             server.error().message);
  }
  RestConfig config{.source = "in-cluster",
                    .route = {.server = *server},
                    .authorities = ServiceAccountFile("ca.crt"),
                    .token = ServiceAccountFile("token")};
  if (const std::string name = PodNamespace(); !name.empty()) config.name_space = name;
  return config;
}

// The existing files among those in KUBECONFIG or, if that is empty, ~/.kube/config.
std::vector<std::string> DefaultFiles(const std::string& listed) {
  std::vector<std::string> files;
  std::istringstream list(listed);
  for (std::string file; std::getline(list, file, ':');) files.push_back(file);
  if (const std::string home = GetEnv("HOME"); listed.empty() && !home.empty()) {
    files.push_back(home + "/.kube/config");
  }
  std::erase_if(files, IsMissing);
  return files;
}

RestConfig Choose(const ConnectOptions& options) {
  if (!options.kubeconfig.empty()) return FromFiles({options.kubeconfig}, options.context);
  const std::string listed = GetEnv("KUBECONFIG");
  const std::vector<std::string> files = DefaultFiles(listed);
  // A context can only come from a kubeconfig, and a pod need not have a token mounted.
  const bool in_pod = !GetEnv("KUBERNETES_SERVICE_HOST").empty() && options.context.empty();
  if (in_pod &&
      (files.empty() || (listed.empty() && !IsMissing(ServiceAccountFolder() / "token")))) {
    return FromServiceAccount();
  }
  if (!files.empty()) return FromFiles(files, options.context);
  if (!listed.empty()) {
    throw base::InvalidInput("no file in KUBECONFIG exists: " + base::Printable(listed));
  }
  throw base::InvalidInput(
      "found no kubeconfig: pass --kubeconfig, set KUBECONFIG, create ~/.kube/config, or run in a "
      "pod");
}

// The Lease cannot default to the pod's namespace: during an upgrade, an old and a new host would
// use different Leases and both lead.
void WarnIfPodIsElsewhere(RestConfig& config) {
  const std::string own = PodNamespace();
  if (own.empty() || own == config.name_space) return;
  config.warnings.push_back(fmt::format(
      "the Lease is in the kubeconfig's namespace {}, but controller-runtime would use the pod's, "
      "{}, and lead at the same time; set leaderElection.namespace to the one you mean",
      base::Quote(config.name_space), base::Quote(own)));
}

}  // namespace

RestConfig LoadRestConfig(const ConnectOptions& options) {
  RestConfig config = Choose(options);
  if (options.lease_in_default_namespace) WarnIfPodIsElsewhere(config);
  const net::Url& server = config.route.server;
  if (server.secure() && !server.user.empty() && !config.exec &&
      config.basic_authorization.empty()) {
    config.basic_authorization = net::BasicAuthorization(server.user, server.password);
  }
  if (!config.route.proxy) {
    const auto proxy = net::ProxyFromEnvironment(server);
    if (!proxy) throw base::InvalidInput(proxy.error().message);
    config.route.proxy = *proxy;
  }
  return config;
}

}  // namespace davit::kube
