#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "davit/text.h"
#include "host/base/clock.h"
#include "host/config/settings.h"
#include "host/election/election.h"
#include "host/observe/log.h"
#include "host/oci/repository.h"
#include "host/plugin/abi/options.h"
#include "host/plugin/manifest/permissions.h"

namespace davit::config {

struct PluginConfig {
  plugin::Options options;
  std::string path;  // As written; may be empty.
  bool enabled = true;
  std::string place;  // "FILE:LINE:COLUMN" of the entry.
  std::shared_ptr<const PluginSettings> settings;
  std::optional<oci::Reference> image;  // In place of `path`.
  std::string sha256;                   // That the file must have; may be empty.
  std::string crashed_sha256;  // Of a file that crashed another replica. Not from the config.
};

struct WebhookConfig {
  struct Service {
    std::string name;
    std::string name_space;  // Empty: the host's.
    int port = 443;

    bool operator==(const Service&) const = default;
  };

  std::string address = "127.0.0.1:9443";
  std::string url;  // https://HOST:PORT, or empty.
  Service service;
  std::string cert_dir;  // Absolute, or empty.

  bool enabled() const { return !url.empty() || !service.name.empty(); }
  bool operator==(const WebhookConfig&) const = default;
};

// Both absolute, or both empty.
struct ServerTls {
  std::string cert_file;
  std::string key_file;

  bool enabled() const { return !cert_file.empty(); }
  bool operator==(const ServerTls&) const = default;
};

struct HostConfig {
  std::string file;
  std::string sha256;                    // Of that file.
  std::vector<std::string> plugin_dirs;  // Absolute.
  std::string state_dir;                 // Absolute, or empty.
  std::string server_address = "127.0.0.1:8080";
  ServerTls server_tls;
  bool server_auth = false;
  bool protobuf = true;
  base::Duration cache_sync_timeout = std::chrono::seconds(15);
  base::Duration shutdown_timeout = std::chrono::seconds(25);
  bool election_enabled = true;
  election::Settings election;
  WebhookConfig webhooks;
  oci::Registries registries;
  bool skip_invalid_plugins = false;
  observe::LogLevel log_level = observe::LogLevel::kInfo;
  observe::LogFormat log_format = observe::LogFormat::kText;
  std::vector<PluginConfig> plugins;
};

// Throws base::StatusError.
HostConfig LoadConfig(const std::string& file);

// The permissions that leader election needs. The namespaces in `settings` must be set.
std::set<plugin::ResourceAttributes> LeaseAccess(const election::Settings& settings);

// Those that a plugin with shards needs, in the namespace of the Lease.
std::set<plugin::ResourceAttributes> ShardAccess(const std::string& name_space);

// Those that server.auth needs.
std::set<plugin::ResourceAttributes> ServerAuthAccess();

// What IsDnsLabel and IsDnsSubdomain require, for an error message.
inline constexpr std::string_view kNamespaceNameRule =
    "use up to 63 lower-case letters and digits, with \"-\" between them";
inline constexpr std::string_view kObjectNameRule =
    R"(use up to 253 lower-case letters and digits, with "-" or "." between them)";

}  // namespace davit::config
