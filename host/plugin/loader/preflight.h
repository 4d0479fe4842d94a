#pragma once

#include <memory>
#include <string>
#include <vector>

#include "host/base/result.h"
#include "host/plugin/abi/runner.h"
#include "host/plugin/loader/plugin_binary.h"
#include "host/plugin/manifest/manifest.h"

namespace davit::plugin {

// The error of a failed manifest or start hook. Invalid settings are kInvalid, with the setting's
// path as the details.
base::Error ErrorOf(const HookResult& result);
std::vector<std::string> SettingPathOf(const base::Error& error);

// Runs the manifest hook. If `settings`, a JSON object, is empty, no name or config is passed.
base::Result<Manifest> AskManifest(Runner& runner, const std::string& name = "",
                                   const std::string& settings = "");

// Loads a plugin's file in a child with a time limit, so that a crash or hang spares the host.
class Preflight {
 public:
  // Throws base::StatusError if no child can be started.
  explicit Preflight(const PluginBinary& binary);

  Runner& runner() { return *runner_; }
  // Runs the start hook as a dry run with no cluster. Its failure counts only if it asked for
  // nothing that a real host would have given it.
  base::Status Start(const std::string& name, const std::string& settings);
  // The shared libraries that the child has with the file loaded.
  std::vector<SharedLibrary> Libraries();

 private:
  std::shared_ptr<Runner> runner_;
};

}  // namespace davit::plugin
