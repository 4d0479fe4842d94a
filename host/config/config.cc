#include "host/config/config.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <utility>

#include "davit/times.h"
#include "host/base/encoding.h"
#include "host/base/shards.h"
#include "host/base/text.h"
#include "host/net/url.h"
#include "host/yaml/yaml.h"

namespace davit::config {
namespace {

using yaml::YamlNode;

// The size limit of a ConfigMap.
constexpr size_t kMaxConfigBytes = size_t{1} << 20U;
constexpr int kMaxWorkers = 256;
constexpr size_t kMaxShardsInAll = 1024;
constexpr int kMaxRate = 1'000'000;
// Keeps every deadline far from overflowing.
constexpr base::Duration kMaxTimeout = std::chrono::hours(24 * 365);

template <typename T>
T ReadChoice(const YamlNode& node, T fallback,
             std::initializer_list<std::pair<const char*, T>> choices) {
  if (!node.present()) return fallback;
  const std::string word = node.String();
  std::vector<std::string> names;
  for (const auto& [name, value] : choices) {
    if (base::AsciiLower(word) == base::AsciiLower(name)) return value;
    names.emplace_back(name);
  }
  node.Fail(fmt::format("unknown value {}; {}", base::Quote(word), base::Suggest(word, names)));
}

int ReadCount(const YamlNode& node, int fallback, int low, int high) {
  const std::int64_t count = node.Int(fallback);
  if (count < low || count > high) {
    node.Fail(fmt::format("must be from {} to {}, not {}", low, high, count));
  }
  return static_cast<int>(count);
}

base::Duration ReadTimeout(const YamlNode& node, base::Duration fallback) {
  const base::Duration duration = node.GoDuration(fallback);
  if (duration <= base::Duration::zero() || duration > kMaxTimeout) {
    node.Fail(fmt::format("must be more than 0s and at most {}, not {}",
                          FormatDuration(kMaxTimeout), FormatDuration(duration)));
  }
  return duration;
}

std::string ReadPath(const YamlNode& node) {
  std::string path = node.String();
  if (std::ranges::any_of(path, [](unsigned char c) { return c < ' '; })) {
    node.Fail(fmt::format("the path {} holds a control character", base::Quote(path)));
  }
  return path;
}

// Makes it absolute, unless it is empty. Links are not followed: a ConfigMap volume's real folder
// changes with every update.
std::string ReadPathFrom(const YamlNode& node, const std::string& config_file) {
  const std::string path = ReadPath(node);
  return path.empty() ? "" : (std::filesystem::absolute(config_file).parent_path() / path).string();
}

std::string ReadAddress(const YamlNode& node, const std::string& fallback) {
  std::string address = node.String(fallback);
  if (const auto place = net::HostPort::Parse(address); !place || !place->port) {
    node.Fail(
        fmt::format("expected HOST:PORT, [IPV6]:PORT or :PORT with a port up to 65535, found {}",
                    base::Quote(address)));
  }
  return address;
}

// A burst is not inherited beside a rate of its own.
plugin::ClientLimit ReadClient(const YamlNode& node, const plugin::ClientLimit& inherited = {}) {
  const bool own_rate = node["qps"].present();
  const double qps = own_rate ? node["qps"].Number() : inherited.qps;
  if (qps != 0 && (qps < 0.001 || qps > kMaxRate)) {
    node["qps"].Fail(fmt::format("must be 0 or from 0.001 to {}, not {}", kMaxRate, qps));
  }
  return {.qps = qps,
          .burst = ReadCount(node["burst"], own_rate ? 0 : inherited.burst, 0, kMaxRate)};
}

std::string ReadNamespace(const YamlNode& node) {
  std::string name = node.String();
  if (!name.empty() && !IsDnsLabel(name)) {
    node.Fail(
        fmt::format("{} is not a namespace's name: {}", base::Quote(name), kNamespaceNameRule));
  }
  return name;
}

std::string ReadWebhookUrl(const YamlNode& node) {
  if (node.String().empty()) return "";
  const auto url = net::Url::Parse(node.String());
  if (!url || !url->secure() || !url->user.empty() ||
      (!url->target.empty() && url->target != "/") ||
      (!IsDnsSubdomain(url->host) && !net::ParseIpAddress(url->host))) {
    node.Fail("expected https://HOST:PORT, with nothing after the port");
  }
  return url->Origin();
}

WebhookConfig ReadWebhooks(const YamlNode& node, const std::string& file) {
  node.AllowOnly({"address", "url", "service", "certDir"});
  const YamlNode service = node["service"];
  service.AllowOnly({"name", "namespace", "port"});
  WebhookConfig config;
  config.address = ReadAddress(node["address"], config.address);
  config.url = ReadWebhookUrl(node["url"]);
  config.service = {service["name"].String(), ReadNamespace(service["namespace"]),
                    ReadCount(service["port"], config.service.port, 1, 65535)};
  if (const std::string& name = config.service.name; !name.empty()) {
    if (!config.url.empty()) service.Fail("cannot be given with url; keep one of them");
    if (!IsDnsLabel(name)) {
      service["name"].Fail(
          fmt::format("{} is not a Service's name: {}", base::Quote(name), kNamespaceNameRule));
    }
  }
  config.cert_dir = ReadPathFrom(node["certDir"], file);
  return config;
}

// The rules are client-go's. The error points at whichever of the two values the file sets.
void CheckElectionTimings(const YamlNode& node, const election::Settings& settings) {
  const auto written = [&](const char* first, const char* second) {
    return node[first].present() ? node[first] : node[second];
  };
  if (settings.lease_duration <= settings.renew_deadline) {
    written("leaseDuration", "renewDeadline")
        .Fail(fmt::format("leaseDuration ({}) must be longer than renewDeadline ({}), or a standby "
                          "could take over while the leader still writes",
                          FormatDuration(settings.lease_duration),
                          FormatDuration(settings.renew_deadline)));
  }
  if (settings.renew_deadline * 5 <= settings.retry_period * 6) {
    written("renewDeadline", "retryPeriod")
        .Fail(fmt::format("renewDeadline ({}) must be longer than 1.2 times retryPeriod ({}), or "
                          "the leader could lose the Lease between two renewals",
                          FormatDuration(settings.renew_deadline),
                          FormatDuration(settings.retry_period)));
  }
}

std::string ReadLeaseName(const YamlNode& node, const std::string& fallback) {
  std::string name = node.String(fallback);
  if (!IsDnsSubdomain(name)) {
    node.Fail(fmt::format("{} is not a Lease's name: {}", base::Quote(name), kObjectNameRule));
  }
  return name;
}

election::Settings ReadElection(const YamlNode& node) {
  node.AllowOnly({"enabled", "name", "namespace", "leaseDuration", "renewDeadline", "retryPeriod",
                  "alsoHold"});
  election::Settings settings;
  settings.name = ReadLeaseName(node["name"], settings.name);
  if (const YamlNode other = node["alsoHold"]; other.present()) {
    other.AllowOnly({"name", "namespace"});
    settings.also_hold = {ReadLeaseName(other["name"], ""), ReadNamespace(other["namespace"])};
  }
  settings.name_space = ReadNamespace(node["namespace"]);
  settings.lease_duration = ReadTimeout(node["leaseDuration"], settings.lease_duration);
  settings.renew_deadline = ReadTimeout(node["renewDeadline"], settings.renew_deadline);
  settings.retry_period = ReadTimeout(node["retryPeriod"], settings.retry_period);
  CheckElectionTimings(node, settings);
  return settings;
}

void ReadServer(const YamlNode& node, HostConfig& config) {
  node.AllowOnly({"address", "tls", "auth"});
  config.server_address = ReadAddress(node["address"], config.server_address);
  const YamlNode tls = node["tls"];
  tls.AllowOnly({"certFile", "keyFile"});
  config.server_tls = {ReadPathFrom(tls["certFile"], config.file),
                       ReadPathFrom(tls["keyFile"], config.file)};
  if (config.server_tls.cert_file.empty() != config.server_tls.key_file.empty()) {
    tls.Fail("needs both certFile and keyFile");
  }
  config.server_auth = ReadChoice(node["auth"], false, {{"none", false}, {"kubernetes", true}});
}

observe::LogLevel ReadLogLevel(const YamlNode& node) {
  using observe::LogLevel;
  return ReadChoice(node, LogLevel::kInfo,
                    {{"debug", LogLevel::kDebug},
                     {"info", LogLevel::kInfo},
                     {"warn", LogLevel::kWarn},
                     {"error", LogLevel::kError}});
}

void ReadLog(const YamlNode& node, HostConfig& config) {
  using observe::LogFormat;
  node.AllowOnly({"level", "format"});
  config.log_level = ReadLogLevel(node["level"]);
  config.log_format = ReadChoice(node["format"], config.log_format,
                                 {{"text", LogFormat::kText}, {"json", LogFormat::kJson}});
}

// The name becomes a file's name, a metric's label and a field manager.
std::string ReadPluginName(const YamlNode& entry) {
  const YamlNode node = entry["name"];
  if (!node.present()) entry.Fail("the key \"name\" is required");
  std::string name = node.String();
  if (name.ends_with(".so") || name.find('/') != std::string::npos) {
    node.Fail(
        fmt::format("{} is a file; give it as \"path\", beside a \"name\"", base::Quote(name)));
  }
  if (name.empty() || !IsLabelValue(name)) {
    node.Fail(
        fmt::format("{} is not a plugin's name: use up to {} letters and digits, with \"-\", "
                    "\"_\" or \".\" between them",
                    base::Quote(name), kMaxLabelLength));
  }
  return name;
}

std::optional<oci::Reference> ReadImage(const YamlNode& entry) {
  const YamlNode node = entry["image"];
  if (node.String().empty()) return std::nullopt;
  if (!entry["path"].String().empty()) node.Fail("cannot be given with path; keep one of them");
  const auto reference = oci::Reference::Parse(node.String());
  if (!reference) node.Fail(reference.error().message);
  return *reference;
}

std::string ReadSha256(const YamlNode& node) {
  std::string sum = base::AsciiLower(node.String());
  if (sum.starts_with("sha256:")) sum.erase(0, sum.find(':') + 1);
  if (!node.String().empty() && !oci::IsSha256(sum)) {
    node.Fail("expected 64 hexadecimal digits, as sha256sum prints them");
  }
  return sum;
}

std::string ReadServiceAccount(const YamlNode& node) {
  std::string name = node.String();
  if (!name.empty() && !IsDnsSubdomain(name)) {
    node.Fail(fmt::format("{} is not the name of a ServiceAccount in the host's namespace: {}",
                          base::Quote(name), kObjectNameRule));
  }
  return name;
}

PluginConfig ReadPlugin(const YamlNode& entry, const plugin::ClientLimit& client) {
  using plugin::Isolation;
  using plugin::OnPanic;
  if (const std::string name = entry.is_scalar() ? entry.String() : "";
      !name.empty() && IsLabelValue(name)) {
    entry.Fail(fmt::format("expected a mapping; write \"- name: {}\"", name));
  }
  entry.AllowOnly({"name", "path", "image", "sha256", "enabled", "workers", "dryRun", "isolation",
                   "reconcileTimeout", "onPanic", "serviceAccount", "client", "logLevel", "shards",
                   "config"});
  entry["client"].AllowOnly({"qps", "burst"});
  plugin::Options options{.name = ReadPluginName(entry),
                          .client = ReadClient(entry["client"], client),
                          .service_account = ReadServiceAccount(entry["serviceAccount"])};
  if (!entry["logLevel"].String().empty()) options.log_level = ReadLogLevel(entry["logLevel"]);
  options.workers = ReadCount(entry["workers"], options.workers, 1, kMaxWorkers);
  options.shards = ReadCount(entry["shards"], 0, 0, base::kMaxShards);
  options.dry_run = entry["dryRun"].Bool(options.dry_run);
  options.isolation = ReadChoice(entry["isolation"], options.isolation,
                                 {{"none", Isolation::kNone}, {"process", Isolation::kProcess}});
  options.reconcile_timeout = ReadTimeout(entry["reconcileTimeout"], options.reconcile_timeout);
  options.on_panic = ReadChoice(entry["onPanic"], options.on_panic,
                                {{"retry", OnPanic::kRetry}, {"fatal", OnPanic::kFatal}});
  return {.options = std::move(options),
          .path = ReadPath(entry["path"]),
          .enabled = entry["enabled"].Bool(true),
          .place = entry.Place(),
          .settings = NewPluginSettings(entry["config"]),
          .image = ReadImage(entry),
          .sha256 = ReadSha256(entry["sha256"])};
}

// `total` is of the plugins up to this one.
void CheckShards(const YamlNode& node, size_t total, bool election_enabled) {
  if (!election_enabled) node.Fail("needs leader election, but leaderElection.enabled is false");
  if (total > kMaxShardsInAll) {
    node.Fail(fmt::format("all plugins together may have at most {} shards", kMaxShardsInAll));
  }
}

std::vector<PluginConfig> ReadPlugins(const YamlNode& root, bool election_enabled) {
  // Otherwise an empty or truncated file would disable every plugin on reload.
  if (std::ranges::count(root.Members(), "plugins", &yaml::YamlMember::name) == 0) {
    root.Fail(R"(the key "plugins" is required; write "plugins: []" to run none)");
  }
  const plugin::ClientLimit client = ReadClient(root["client"]);
  std::vector<PluginConfig> plugins;
  std::map<std::string, std::string> places;
  size_t shards = 0;
  for (const YamlNode& entry : root["plugins"].Elements()) {
    PluginConfig added = ReadPlugin(entry, client);
    if (const auto [earlier, is_new] = places.emplace(added.options.name, added.place); !is_new) {
      entry["name"].Fail(
          fmt::format("duplicate name {}, also at {}; to run a plugin twice, give "
                      "each entry its own \"name\" and the same \"path\"",
                      base::Quote(added.options.name), earlier->second));
    }
    if (added.enabled && added.options.shards > 0) {
      shards += added.options.shards;
      CheckShards(entry["shards"], shards, election_enabled);
    }
    plugins.push_back(std::move(added));
  }
  return plugins;
}

oci::Registries ReadRegistries(const YamlNode& root, const std::string& file) {
  oci::Registries registries{.auth_file = ReadPathFrom(root["registryAuthFile"], file)};
  for (const YamlNode& entry : root["registries"].Elements()) {
    entry.AllowOnly({"host", "caFile", "plainHttp"});
    const std::string host = base::AsciiLower(entry["host"].String());
    if (!oci::IsRegistryHost(host)) {
      entry["host"].Fail("expected HOST or HOST:PORT, as in an image, found " + base::Quote(host));
    }
    if (std::ranges::count(registries.entries, host, &oci::Registries::Entry::host) != 0) {
      entry["host"].Fail("an earlier entry has the same host");
    }
    registries.entries.push_back(
        {host, ReadPathFrom(entry["caFile"], file), entry["plainHttp"].Bool(false)});
  }
  return registries;
}

void CheckConstant(const YamlNode& node, std::string_view expected) {
  if (const std::string found = node.String(expected); found != expected) {
    node.Fail(fmt::format("expected {}, found {}", base::Quote(expected), base::Quote(found)));
  }
}

}  // namespace

std::set<plugin::ResourceAttributes> LeaseAccess(const election::Settings& settings) {
  std::set<plugin::ResourceAttributes> needed;
  for (const auto& [name, name_space] : settings.Leases()) {
    for (const std::string verb : {"get", "watch", "create", "update"}) {
      // RBAC cannot limit a create to one name.
      needed.insert(
          {name_space, "coordination.k8s.io", "leases", "", verb == "create" ? "" : name, verb});
    }
  }
  return needed;
}

std::set<plugin::ResourceAttributes> ShardAccess(const std::string& name_space) {
  std::set<plugin::ResourceAttributes> needed;
  // The name of a replica's Lease is not known in advance.
  for (const char* verb : {"get", "list", "watch", "create", "update", "delete"}) {
    needed.insert({name_space, "coordination.k8s.io", "leases", "", "", verb});
  }
  return needed;
}

std::set<plugin::ResourceAttributes> ServerAuthAccess() {
  return {{.group = "authentication.k8s.io", .resource = "tokenreviews", .verb = "create"},
          {.group = "authorization.k8s.io", .resource = "subjectaccessreviews", .verb = "create"}};
}

HostConfig LoadConfig(const std::string& file) {
  const std::string bytes = yaml::ReadInput(file, kMaxConfigBytes);
  const YamlNode root = YamlNode::Parse(bytes, file);
  // Checked first, so that the error for a kubeconfig or a manifest names its kind.
  CheckConstant(root["kind"], "HostConfig");
  CheckConstant(root["apiVersion"], "davit.dev/v1");
  root.AllowOnly({"apiVersion", "kind", "pluginDirs", "stateDir", "server", "client",
                  "cacheSyncTimeout", "shutdownTimeout", "leaderElection", "log", "webhooks",
                  "plugins", "registries", "registryAuthFile", "onInvalidPlugin", "$schema"});
  HostConfig config{.file = file, .sha256 = base::Sha256Hex(bytes)};
  for (const YamlNode& folder : root["pluginDirs"].Elements()) {
    config.plugin_dirs.push_back(ReadPathFrom(folder, file));
    if (config.plugin_dirs.back().empty()) folder.Fail("a folder's path cannot be empty");
  }
  config.state_dir = ReadPathFrom(root["stateDir"], file);
  config.registries = ReadRegistries(root, file);
  config.skip_invalid_plugins =
      ReadChoice(root["onInvalidPlugin"], false, {{"exit", false}, {"skip", true}});
  ReadServer(root["server"], config);
  root["client"].AllowOnly({"qps", "burst", "protobuf"});
  config.protobuf = root["client"]["protobuf"].Bool(config.protobuf);
  config.cache_sync_timeout = ReadTimeout(root["cacheSyncTimeout"], config.cache_sync_timeout);
  config.shutdown_timeout = ReadTimeout(root["shutdownTimeout"], config.shutdown_timeout);
  config.election = ReadElection(root["leaderElection"]);
  config.election_enabled = root["leaderElection"]["enabled"].Bool(config.election_enabled);
  config.webhooks = ReadWebhooks(root["webhooks"], file);
  ReadLog(root["log"], config);
  config.plugins = ReadPlugins(root, config.election_enabled);
  return config;
}

}  // namespace davit::config
