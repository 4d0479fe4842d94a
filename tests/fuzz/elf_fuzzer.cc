#include <algorithm>
#include <string>

#include "host/plugin/loader/elf_file.h"
#include "tests/fuzz/fuzzing.h"

namespace davit::test {

void Fuzz(std::string_view input) {
  using plugin::ElfFile;
  const auto elf = ElfFile::Parse(input);
  if (!elf) return Require(!elf.error().message.empty(), "a refusal has a cause");
  Require(std::ranges::is_sorted(elf->mapped, {}, &ElfFile::Range::begin), "the ranges rise");
  for (const ElfFile::Range& range : elf->mapped) {
    Require(range.begin < range.end && range.end <= input.size(), "a range lies in the file");
    Require(!ElfFile::Parse(input.substr(0, range.end - 1)), "a truncated file is refused");
  }
  for (const std::string& library : elf->needed) {
    Require(library.find('\0') == std::string::npos, "a library's name ends at its NUL");
  }
  for (const std::string& folder : elf->run_path) {
    Require(folder.find(':') == std::string::npos, "the run path is split into folders");
  }
}

}  // namespace davit::test
