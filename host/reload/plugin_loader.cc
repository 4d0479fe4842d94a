#include "host/reload/plugin_loader.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "host/base/text.h"
#include "host/config/settings.h"
#include "host/config/settings_schema.h"
#include "host/observe/log.h"
#include "host/reload/images.h"

namespace davit::reload {
namespace {

namespace fs = std::filesystem;

// Names a plugin in the candidates' folders whose name is close to theirs, if there is one.
std::string SuggestFile(const std::vector<std::string>& candidates, bool by_name) {
  std::vector<std::string> names;
  for (const fs::path candidate : candidates) {
    std::error_code error;
    for (fs::directory_iterator entry(fs::absolute(candidate, error).parent_path(), error), end;
         entry != end; entry.increment(error)) {
      if (entry->path().extension() == ".so") names.push_back(entry->path().stem());
    }
  }
  std::ranges::sort(names);
  const fs::path wanted = candidates.front();
  const auto name = base::Nearest(wanted.stem().string(), names);
  // A dangling symlink is listed, yet does not exist.
  if (!name || wanted.filename() == *name + ".so") return "";
  return fmt::format("; did you mean {}?", base::Quote(by_name ? *name : *name + ".so"));
}

// Reads the first candidate that exists. `where` begins each message.
std::shared_ptr<const plugin::PluginBinary> ReadBinary(const std::string& where,
                                                       const std::vector<std::string>& candidates,
                                                       bool by_name) {
  const auto file = std::ranges::find_if(candidates, [](const std::string& path) {
    std::error_code ignored;
    return fs::exists(path, ignored);
  });
  if (file == candidates.end()) {
    throw base::InvalidInput(fmt::format("{}no such file: {}{}", where,
                                         base::Printable(base::Join(candidates)),
                                         SuggestFile(candidates, by_name)));
  }
  auto binary = plugin::PluginBinary::Read(*file);
  if (!binary)
    throw base::InvalidInput(fmt::format("{}{}: {}", where, *file, binary.error().message));
  return *binary;
}

plugin::Manifest Describe(plugin::Preflight& preflight, const std::string& where,
                          const plugin::PluginBinary& binary) {
  const auto fail = [&](const std::string& cause) {
    return base::InvalidInput(fmt::format("{}{}: {}", where, binary.path, base::Printable(cause)));
  };
  auto manifest = plugin::AskManifest(preflight.runner());
  if (!manifest) {
    std::vector<std::string> causes =
        RunPathProblems(binary.path, binary.elf, preflight.Libraries());
    causes.insert(causes.begin(), manifest.error().message);
    throw fail(base::Join(causes, "; "));
  }
  if (const auto checked = config::CheckSchema(json::JsonView::Trusted(manifest->config_schema));
      !checked) {
    throw fail("its manifest is invalid: " + checked.error().message);
  }
  return std::move(*manifest);
}

// Logs what looks like a mistake, but does not keep the plugin from running. `general` and
// `specific` are its manifests without and with settings.
void Warn(const std::string& name, const plugin::PluginBinary& binary,
          const plugin::Manifest& general, const plugin::Manifest& specific) {
  const observe::Logger log({{"plugin", name}, {"file", binary.path}});
  std::set<std::string_view> logged;
  for (const plugin::Manifest* manifest : {&general, &specific}) {
    for (const std::string& warning : manifest->warnings) {
      if (logged.insert(warning).second) log.Warn("in its manifest, " + warning);
    }
  }
  for (const std::string& problem : RunPathProblems(binary.path, binary.elf, binary.libraries)) {
    log.Warn(problem);
  }
}

std::shared_ptr<const plugin::PluginBinary> WithLibraries(plugin::PluginBinary binary,
                                                          plugin::Preflight& preflight) {
  binary.libraries = preflight.Libraries();
  return std::make_shared<plugin::PluginBinary>(std::move(binary));
}

// A running host finds these as it loads each plugin.
void WarnOfLibraryConflicts(const std::vector<LoadedPlugin>& plugins) {
  plugin::LibrariesByName earlier;
  for (const LoadedPlugin& loaded : plugins) {
    if (loaded.config.options.isolation != plugin::Isolation::kNone) continue;
    for (const std::string& conflict : LibraryConflicts(loaded.binary->libraries, earlier)) {
      observe::Logger().Warn(conflict, {{"plugin", loaded.config.options.name}});
    }
    earlier.merge(ByName(loaded.binary->libraries));
  }
}

std::string Where(const config::PluginConfig& config) {
  return fmt::format("{}: plugin {}: ", config.place, config.options.name);
}

}  // namespace

std::string InstalledPluginDir() {
  // Read once: after an upgrade in place, the link names a deleted file.
  static const std::string dir =
      fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/davit/plugins";
  return dir;
}

std::vector<std::string> PluginCandidates(const config::HostConfig& host,
                                          const config::PluginConfig& config) {
  if (fs::path(config.path).is_absolute()) return {config.path};
  std::vector<std::string> dirs = host.plugin_dirs;
  if (!config.path.empty()) dirs.insert(dirs.begin(), fs::absolute(host.file).parent_path());
  dirs.push_back(InstalledPluginDir());
  const std::string file = config.path.empty() ? config.options.name + ".so" : config.path;
  for (std::string& dir : dirs) dir = fs::path(dir) / file;
  return dirs;
}

std::shared_ptr<const plugin::PluginBinary> ReadPlugin(const config::HostConfig& host,
                                                       const config::PluginConfig& config) {
  if (config.image) return ReadImage(host, *config.image);
  const std::vector<std::string> candidates = PluginCandidates(host, config);
  auto binary = ReadBinary(Where(config), candidates, config.path.empty());
  const std::string& bundled = candidates.back();
  std::error_code absent;
  if (config.path.empty() && !fs::equivalent(binary->path, bundled, absent) &&
      fs::exists(bundled, absent)) {
    observe::Logger().Warn(
        "its file takes the place of the installed plugin of that name",
        {{"plugin", config.options.name}, {"file", binary->path}, {"shadows", bundled}});
  }
  return binary;
}

base::StatusError Rejected(const config::PluginConfig& config, const plugin::PluginBinary& binary,
                           const base::Error& rejection) {
  const std::string cause = base::Printable(rejection.message);
  if (rejection.kind != base::ErrorKind::kInvalid) {
    return base::InvalidInput(fmt::format("{}{}: {}", Where(config), binary.path, cause));
  }
  std::vector<std::string> path = plugin::SettingPathOf(rejection);
  path.insert(path.begin(), "config");
  return base::InvalidInput(fmt::format(
      "{}: plugin {}: {}: {}", config.settings->Locate(plugin::SettingPathOf(rejection)),
      config.options.name, base::Printable(base::Join(path, ".")), cause));
}

LoadedPlugin LoadPlugin(const config::PluginConfig& config,
                        std::shared_ptr<const plugin::PluginBinary> binary) {
  if (!config.sha256.empty() && config.sha256 != binary->sha256) {
    throw base::InvalidInput(fmt::format("{}{}: its SHA-256 is {}, but sha256 demands {}",
                                         Where(config), binary->path, binary->sha256,
                                         config.sha256));
  }
  plugin::Preflight preflight(*binary);
  const plugin::Manifest general = Describe(preflight, Where(config), *binary);
  const std::string& schema = general.config_schema;
  std::string settings = config.settings->Resolve(json::JsonView::Trusted(schema));
  auto manifest = plugin::AskManifest(preflight.runner(), config.options.name, settings);
  if (!manifest) throw Rejected(config, *binary, manifest.error());
  if (config.options.shards > 1 && !manifest->shardable) {
    throw base::InvalidInput(fmt::format(
        "{}shards is {}, but its manifest does not say that it is shardable{}, so its keys "
        "cannot be divided among replicas; shards: 1 works for any plugin",
        Where(config), config.options.shards, manifest->abi_level < 2 ? " (at ABI level 2)" : ""));
  }
  manifest->config_schema = schema;
  binary = WithLibraries(*binary, preflight);
  Warn(config.options.name, *binary, general, *manifest);
  return {config, std::move(binary), std::move(settings), std::move(*manifest)};
}

std::vector<LoadedPlugin> LoadPlugins(const config::HostConfig& host) {
  std::vector<LoadedPlugin> plugins;
  for (const config::PluginConfig& config : host.plugins) {
    if (config.enabled) plugins.push_back(LoadPlugin(config, ReadPlugin(host, config)));
  }
  WarnOfLibraryConflicts(plugins);
  return plugins;
}

void TryStarting(const LoadedPlugin& loaded) {
  const base::Status started =
      plugin::Preflight(*loaded.binary).Start(loaded.config.options.name, loaded.settings);
  if (!started) throw Rejected(loaded.config, *loaded.binary, started.error());
}

void CheckWebhooks(const config::HostConfig& host, const std::vector<LoadedPlugin>& plugins) {
  std::map<std::string, std::string> served_by;
  for (const LoadedPlugin& loaded : plugins) {
    const std::string& name = loaded.config.options.name;
    for (const plugin::WebhookSpec& webhook : loaded.manifest.webhooks) {
      if (!host.webhooks.enabled()) {
        throw base::InvalidInput(Where(loaded.config) +
                                 "it has webhooks, so the config needs webhooks.url or "
                                 "webhooks.service; in the chart, set webhooks.enabled");
      }
      const auto [first, is_new] = served_by.emplace(webhook.Path(name), name);
      if (is_new) continue;
      throw base::InvalidInput(fmt::format("{}the plugin {} serves the webhook {} already",
                                           Where(loaded.config), first->second, first->first));
    }
  }
}

InspectedPlugin InspectPlugin(const std::string& name_or_path) {
  std::vector<std::string> candidates = {name_or_path};
  const bool by_name =
      name_or_path.find('/') == std::string::npos && !name_or_path.ends_with(".so");
  if (by_name) {
    const fs::path dir = InstalledPluginDir();
    candidates = {dir / (name_or_path + ".so"),
                  dir.parent_path() / "examples" / (name_or_path + ".so")};
  }
  auto binary = ReadBinary("", candidates, by_name);
  plugin::Preflight preflight(*binary);
  const plugin::Manifest general = Describe(preflight, "", *binary);
  binary = WithLibraries(*binary, preflight);
  InspectedPlugin inspected{binary->path, binary->sha256, general};
  const std::string& schema = general.config_schema;
  std::string defaults;
  try {
    defaults = config::NewPluginSettings(yaml::YamlNode::Parse("{}", binary->path))
                   ->Resolve(json::JsonView::Trusted(schema));
  } catch (const base::StatusError&) {
    Warn(general.name, *binary, general, general);
    return inspected;  // Some setting is required.
  }
  auto manifest = plugin::AskManifest(preflight.runner(), inspected.manifest.name, defaults);
  if (manifest) {
    inspected.manifest = std::move(*manifest);
    inspected.manifest.config_schema = schema;
    inspected.has_defaults = true;
  } else if (manifest.error().kind != base::ErrorKind::kInvalid) {
    throw base::InvalidInput(binary->path + ": " + base::Printable(manifest.error().message));
  }
  Warn(general.name, *binary, general, inspected.manifest);
  return inspected;
}

}  // namespace davit::reload
