#include "host/plugin/loader/elf_file.h"

#include <elf.h>

#include <algorithm>
#include <cstring>

namespace davit::plugin {
namespace {

#ifdef __aarch64__
constexpr Elf64_Half kMachine = EM_AARCH64;
#else
constexpr Elf64_Half kMachine = EM_X86_64;
#endif

bool Within(std::string_view file, std::uint64_t offset, std::uint64_t size) {
  return offset <= file.size() && size <= file.size() - offset;
}

template <typename Entry>
Entry EntryAt(std::string_view file, std::uint64_t table, size_t position) {
  Entry entry{};
  std::memcpy(&entry, file.data() + table + (position * sizeof entry), sizeof entry);
  return entry;
}

// The dynamic loader maps what the headers declare, and gets SIGBUS if the file is shorter.
bool IsComplete(std::string_view file, const Elf64_Ehdr& header) {
  if (!Within(file, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr)) ||
      !Within(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr))) {
    return false;
  }
  for (size_t i = 0; i < header.e_phnum; ++i) {
    const auto segment = EntryAt<Elf64_Phdr>(file, header.e_phoff, i);
    if (segment.p_filesz > 0 && !Within(file, segment.p_offset, segment.p_filesz)) return false;
  }
  for (size_t i = 0; i < header.e_shnum; ++i) {
    const auto section = EntryAt<Elf64_Shdr>(file, header.e_shoff, i);
    if (section.sh_type != SHT_NOBITS && !Within(file, section.sh_offset, section.sh_size)) {
      return false;
    }
  }
  return true;
}

base::Status CheckElf(std::string_view file) {
  const base::Error truncated =
      base::Invalid("the file is truncated: it ends before its contents do");
  if (!file.starts_with(ELFMAG))
    return base::Invalid("not a plugin: it is not an ELF shared object");
  if (file.size() < sizeof(Elf64_Ehdr)) return truncated;
  const auto header = EntryAt<Elf64_Ehdr>(file, 0, 0);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != kMachine) {
    return base::Invalid("it was built for another kind of processor");
  }
  if (header.e_type != ET_DYN) return base::Invalid("not a plugin: it is not a shared object");
  if (!IsComplete(file, header)) return truncated;
  return base::Ok{};
}

// The rest of the file from the offset that is loaded at `address`. Empty if no segment holds it.
std::string_view AtAddress(std::string_view file, const std::vector<Elf64_Phdr>& loads,
                           std::uint64_t address) {
  for (const Elf64_Phdr& load : loads) {
    if (address >= load.p_vaddr && address - load.p_vaddr < load.p_filesz) {
      return file.substr(load.p_offset + (address - load.p_vaddr));
    }
  }
  return {};
}

void ReadDynamic(std::string_view file, const std::vector<Elf64_Phdr>& loads,
                 const Elf64_Phdr& dynamic, ElfFile& elf) {
  std::vector<Elf64_Dyn> entries;
  std::string_view strings;
  for (size_t i = 0; i < dynamic.p_filesz / sizeof(Elf64_Dyn); ++i) {
    const auto entry = EntryAt<Elf64_Dyn>(file, dynamic.p_offset, i);
    if (entry.d_tag == DT_NULL) break;
    if (entry.d_tag == DT_STRTAB) strings = AtAddress(file, loads, entry.d_un.d_ptr);
    if (entry.d_tag == DT_NEEDED || entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH) {
      entries.push_back(entry);
    }
  }
  for (const Elf64_Dyn& entry : entries) {
    std::string_view text = strings.substr(std::min(entry.d_un.d_val, strings.size()));
    text = text.substr(0, text.find('\0'));
    if (entry.d_tag == DT_NEEDED) {
      elf.needed.emplace_back(text);
      continue;
    }
    while (!text.empty()) {
      const std::string& folder = elf.run_path.emplace_back(text.substr(0, text.find(':')));
      text.remove_prefix(std::min(folder.size() + 1, text.size()));
    }
  }
}

}  // namespace

base::Result<ElfFile> ElfFile::Parse(std::string_view file) {
  if (const base::Status checked = CheckElf(file); !checked) return checked.error();
  const auto header = EntryAt<Elf64_Ehdr>(file, 0, 0);
  std::vector<Elf64_Phdr> loads;
  Elf64_Phdr dynamic{};
  for (size_t i = 0; i < header.e_phnum; ++i) {
    const auto segment = EntryAt<Elf64_Phdr>(file, header.e_phoff, i);
    if (segment.p_type == PT_LOAD && segment.p_filesz > 0) loads.push_back(segment);
    if (segment.p_type == PT_DYNAMIC) dynamic = segment;
  }
  ElfFile elf;
  for (const Elf64_Phdr& load : loads) {
    elf.mapped.push_back({load.p_offset, load.p_offset + load.p_filesz});
  }
  std::ranges::sort(elf.mapped, {}, &Range::begin);
  ReadDynamic(file, loads, dynamic, elf);
  return elf;
}

}  // namespace davit::plugin
