#pragma once

#include <memory>
#include <string>

#include "host/base/result.h"
#include "host/base/unique_fd.h"

namespace davit::plugin {

// A sealed copy of a plugin's file, so that what happens to the file later cannot reach mapped
// code.
struct Image {
  std::string path;
  std::string sha256;
  base::UniqueFd memory;

  // Refuses what is not a whole ELF shared object for this machine. The error does not name the
  // file.
  static base::Result<std::shared_ptr<const Image>> Read(const std::string& path);
};

}  // namespace davit::plugin
