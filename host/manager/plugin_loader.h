#pragma once

#include <memory>
#include <string>
#include <vector>

#include "host/manager/config.h"
#include "host/plugin/image.h"
#include "host/plugin/manifest.h"
#include "host/plugin/trial.h"

namespace davit::manager {

// A configured plugin that has been found, tried in a child process, and given its settings.
struct LoadedPlugin {
  PluginConfig config;
  std::shared_ptr<const plugin::Image> image;
  std::string settings;  // JSON.
  plugin::Manifest manifest;
};

// lib/davit/plugins of the installation that this program belongs to.
std::string InstalledPluginDir();

// Every place where the plugin's file may be, in the order of search.
std::vector<std::string> PluginCandidates(const HostConfig& host, const PluginConfig& config);

// None of these runs the plugin's code in this process. All throw base::StatusError.
std::shared_ptr<const plugin::Image> ReadPlugin(const HostConfig& host, const PluginConfig& config);
LoadedPlugin LoadPlugin(const PluginConfig& config, std::shared_ptr<const plugin::Image> image);
// The enabled ones.
std::vector<LoadedPlugin> LoadPlugins(const HostConfig& host);

// What to tell the operator, with the place in the config.
base::StatusError Rejected(const PluginConfig& config, const plugin::Image& image,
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

}  // namespace davit::manager
