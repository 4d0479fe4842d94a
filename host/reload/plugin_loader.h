#pragma once

#include <memory>
#include <string>
#include <vector>

#include "host/config/config.h"
#include "host/plugin/loader/plugin_binary.h"
#include "host/plugin/loader/preflight.h"
#include "host/plugin/manifest/manifest.h"

namespace davit::reload {

// A configured plugin that has been found, has passed its preflight, and has valid settings.
struct LoadedPlugin {
  config::PluginConfig config;
  std::shared_ptr<const plugin::PluginBinary> binary;
  std::string settings;  // JSON.
  plugin::Manifest manifest;
};

// lib/davit/plugins of the installation that this program belongs to.
std::string InstalledPluginDir();

// Every place where the plugin's file may be, in the order of search.
std::vector<std::string> PluginCandidates(const config::HostConfig& host,
                                          const config::PluginConfig& config);

// None of these runs the plugin's code in this process. All throw base::StatusError.
std::shared_ptr<const plugin::PluginBinary> ReadPlugin(const config::HostConfig& host,
                                                       const config::PluginConfig& config);
LoadedPlugin LoadPlugin(const config::PluginConfig& config,
                        std::shared_ptr<const plugin::PluginBinary> binary);
// The enabled ones.
std::vector<LoadedPlugin> LoadPlugins(const config::HostConfig& host);

// Runs its start hook in a child process. Throws base::StatusError if that fails.
void TryStarting(const LoadedPlugin& loaded);
// Throws base::StatusError if the host cannot serve the webhooks of `plugins`.
void CheckWebhooks(const config::HostConfig& host, const std::vector<LoadedPlugin>& plugins);

// The error for a failed manifest or start hook, with the place in the config.
base::StatusError Rejected(const config::PluginConfig& config, const plugin::PluginBinary& binary,
                           const base::Error& rejection);

struct InspectedPlugin {
  std::string file;
  std::string sha256;
  // For the default settings; where some are required, with no controllers, watches or permissions.
  plugin::Manifest manifest;
  bool has_defaults = false;
};
// `name_or_path` is a path if it has a slash or ends in .so.
InspectedPlugin InspectPlugin(const std::string& name_or_path);

}  // namespace davit::reload
