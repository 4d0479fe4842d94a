#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "host/base/result.h"

namespace davit::plugin {

// The parts of a shared object that the dynamic loader uses.
struct ElfFile {
  struct Range {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };

  std::vector<Range> mapped;          // Offsets in the file, in rising order.
  std::vector<std::string> needed;    // The libraries that it links.
  std::vector<std::string> run_path;  // Folders, as written.

  // Refuses what is not a whole ELF shared object for this machine.
  static base::Result<ElfFile> Parse(std::string_view file);
};

}  // namespace davit::plugin
