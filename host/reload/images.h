// Plugins' files from registries. Each is kept as stateDir/images/MANIFEST-FILE.so, which has the
// digests of the reference and of the file.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "host/config/config.h"
#include "host/plugin/loader/plugin_binary.h"

namespace davit::reload {

// For commands: from stateDir if it is there, and otherwise from the registry. It stores nothing.
// Throws base::StatusError.
std::shared_ptr<const plugin::PluginBinary> ReadImage(const config::HostConfig& host,
                                                      const oci::Reference& image);

// Pulls in the background, and retries until an image is there or no longer wanted.
//
// Threading: not synchronized.
class ImagePuller {
 public:
  // `on_change` runs on a pull's thread when Get would give another answer.
  explicit ImagePuller(std::function<void()> on_change);
  ~ImagePuller();

  // Never waits for a registry. Throws base::StatusError: kNotSynced during the first attempt, and
  // kNetwork after it has failed.
  std::shared_ptr<const plugin::PluginBinary> Get(const config::HostConfig& host,
                                                  const oci::Reference& image);
  // Ends the pulls, and deletes the files, of the images that none of `plugins` names.
  void KeepOnly(const std::string& state_dir, const std::vector<config::PluginConfig>& plugins);

 private:
  class Pull;

  const std::function<void()> on_change_;
  std::map<std::string, std::unique_ptr<Pull>> pulls_;  // By reference.
};

}  // namespace davit::reload
