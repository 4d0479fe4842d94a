#pragma once

#include <memory>
#include <string>
#include <vector>

#include "host/base/result.h"
#include "host/plugin/abi/runner.h"
#include "host/plugin/loader/plugin_binary.h"
#include "host/plugin/manifest/manifest.h"

namespace davit::plugin {

// Of a failed manifest or start hook. Wrong settings are kInvalid, with the setting's path as the
// details.
base::Error ErrorOf(const HookResult& result);
std::vector<std::string> SettingPathOf(const base::Error& error);

// For any config, or for `settings`, a JSON object, under `name`.
base::Result<Manifest> AskManifest(Runner& runner, const std::string& name = "",
                                   const std::string& settings = "");

// A plugin's file, loaded in a child that is killed if it takes too long. Whatever the file does,
// this process is unharmed.
class Preflight {
 public:
  // Throws std::runtime_error if no child can be started.
  explicit Preflight(const PluginBinary& binary);

  Runner& runner() { return *runner_; }
  // The shared libraries that the child has with the file loaded.
  std::vector<SharedLibrary> Libraries();

 private:
  std::shared_ptr<Runner> runner_;
};

}  // namespace davit::plugin
