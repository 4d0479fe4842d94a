#pragma once

#include <memory>
#include <string>
#include <vector>

#include "host/base/result.h"
#include "host/plugin/loader/elf_file.h"
#include "host/plugin/loader/file_copy.h"
#include "host/plugin/loader/shared_libraries.h"

namespace davit::plugin {

// A private, read-only copy of a plugin's file, so that later changes to the file cannot affect
// mapped code. The copy is in memory, or in the folder that DAVIT_PLUGIN_COPY_DIR names.
struct PluginBinary {
  std::string path;
  std::string sha256;
  std::shared_ptr<FileCopy> copy;  // Shared by binaries with the same SHA-256.
  ElfFile elf;
  std::vector<SharedLibrary> libraries;  // As its preflight found them; empty before that.

  // Refuses what is not a whole ELF shared object for this machine. The error does not name the
  // file. Thread-safe.
  static base::Result<std::shared_ptr<const PluginBinary>> Read(const std::string& path);
  // The same for a file that has no path. `source` takes the place of one.
  static base::Result<std::shared_ptr<const PluginBinary>> FromBytes(const std::string& source,
                                                                     std::string_view bytes);
};

}  // namespace davit::plugin
