// A process holds one library of each name, whichever it loaded first. These find the cases in
// which a plugin would therefore not run with the library that it came with.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "host/plugin/loader/elf_file.h"

namespace davit::plugin {

struct SharedLibrary {
  std::string path;
  // A build ID or hash. In a preflight's list it is empty for the host program's own libraries.
  std::string build;
};
using LibrariesByName = std::map<std::string, SharedLibrary>;

// This process's libraries in load order, without plugins.
std::vector<SharedLibrary> LoadedLibraries();
LibrariesByName ByName(const std::vector<SharedLibrary>& libraries);

std::string LibrariesToJson(const std::vector<SharedLibrary>& libraries);
// Empty if `json` is malformed.
std::vector<SharedLibrary> LibrariesFromJson(std::string_view json);

// A message for each of `wanted` of which `loaded` has another build.
std::vector<std::string> LibraryConflicts(const std::vector<SharedLibrary>& wanted,
                                          const LibrariesByName& loaded);

// A message for each library in the run path of the plugin at `file` that its preflight did not
// load.
std::vector<std::string> RunPathProblems(const std::string& file, const ElfFile& elf,
                                         const std::vector<SharedLibrary>& tried);

}  // namespace davit::plugin
