#include "host/plugin/loader/shared_libraries.h"

#include <fmt/core.h>
#include <link.h>

#include <cstring>
#include <filesystem>
#include <span>

#include "davit/text.h"
#include "host/base/encoding.h"
#include "host/json/json_view.h"
#include "host/json/json_writer.h"

namespace davit::plugin {
namespace {

namespace fs = std::filesystem;

std::string_view BytesOf(const dl_phdr_info& object, const Elf64_Phdr& segment) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
  return {reinterpret_cast<const char*>(object.dlpi_addr + segment.p_vaddr), segment.p_filesz};
}

std::string_view BuildId(std::string_view notes, size_t alignment) {
  const auto aligned = [&](size_t size) { return (size + alignment - 1) / alignment * alignment; };
  while (notes.size() >= sizeof(Elf64_Nhdr)) {
    Elf64_Nhdr note{};
    std::memcpy(&note, notes.data(), sizeof note);
    const size_t begin = aligned(sizeof note + note.n_namesz);
    const size_t end = aligned(begin + note.n_descsz);
    if (end > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note).starts_with(ELF_NOTE_GNU)) {
      return notes.substr(begin, note.n_descsz);
    }
    notes.remove_prefix(end);
  }
  return {};
}

// From memory, since the file may have been replaced: the linker's build ID, or else a hash of the
// segments that loading leaves unchanged.
std::string BuildOf(const dl_phdr_info& object) {
  const std::span segments(object.dlpi_phdr, object.dlpi_phnum);
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type != PT_NOTE) continue;
    const std::string_view id = BuildId(BytesOf(object, segment), segment.p_align == 8 ? 8 : 4);
    if (!id.empty()) return Base64Encode(id);
  }
  std::string hashes;
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type == PT_LOAD && (segment.p_flags & (PF_R | PF_W)) == PF_R) {
      hashes += base::Sha256Hex(BytesOf(object, segment));
    }
  }
  return hashes;
}

bool UsesOrigin(std::string_view folder) {
  return folder.starts_with("$ORIGIN") || folder.starts_with("${ORIGIN}");
}

fs::path Expanded(const std::string& folder, const std::string& file) {
  if (!UsesOrigin(folder)) return folder;
  const std::string_view variable = folder[1] == '{' ? "${ORIGIN}" : "$ORIGIN";
  return fs::absolute(file).parent_path().string() + folder.substr(variable.size());
}

}  // namespace

std::vector<SharedLibrary> LoadedLibraries() {
  std::vector<SharedLibrary> libraries;
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* found) {
        const std::string path = object->dlpi_name;
        if (!path.empty() && !path.starts_with("/proc/")) {
          static_cast<std::vector<SharedLibrary>*>(found)->push_back({path, BuildOf(*object)});
        }
        return 0;
      },
      &libraries);
  return libraries;
}

LibrariesByName ByName(const std::vector<SharedLibrary>& libraries) {
  LibrariesByName named;
  for (const SharedLibrary& library : libraries) {
    named.emplace(fs::path(library.path).filename(), library);
  }
  return named;
}

std::string LibrariesToJson(const std::vector<SharedLibrary>& libraries) {
  json::JsonWriter json;
  json.BeginArray();
  for (const auto& [path, build] : libraries) {
    json.BeginObject().Member("path", path).Member("build", build).EndObject();
  }
  return json.EndArray().Take();
}

std::vector<SharedLibrary> LibrariesFromJson(std::string_view json) {
  std::vector<SharedLibrary> libraries;
  if (const auto parsed = json::JsonView::Parse(json)) {
    for (const json::JsonView entry : parsed->Elements()) {
      libraries.push_back({entry["path"].String(), entry["build"].String()});
    }
  }
  return libraries;
}

std::vector<std::string> LibraryConflicts(const std::vector<SharedLibrary>& wanted,
                                          const LibrariesByName& loaded) {
  std::vector<std::string> conflicts;
  for (const auto& [name, library] : ByName(wanted)) {
    const auto other = loaded.find(name);
    if (library.build.empty() || other == loaded.end() || other->second.build == library.build) {
      continue;
    }
    conflicts.push_back(fmt::format(
        "it links {}, but gets another build of that library, loaded earlier from {}; set "
        "`isolation: process` for this plugin{}",
        library.path, other->second.path,
        library.path == other->second.path ? ", or restart the host" : ""));
  }
  return conflicts;
}

std::vector<std::string> RunPathProblems(const std::string& file, const ElfFile& elf,
                                         const std::vector<SharedLibrary>& tried) {
  const LibrariesByName loaded = ByName(tried);
  std::vector<std::string> problems;
  for (const std::string& name : elf.needed) {
    const auto used = loaded.find(name);
    for (const std::string& folder : elf.run_path) {
      const fs::path meant = Expanded(folder, file) / name;
      std::error_code error;
      if (!fs::exists(meant, error)) continue;
      if (used != loaded.end() && fs::equivalent(meant, used->second.path, error)) break;
      if (used != loaded.end() && used->second.build.empty()) {
        problems.push_back(
            fmt::format("{} is not used, since the host itself links {}; link it statically",
                        meant.string(), used->second.path));
      } else if (UsesOrigin(folder)) {
        problems.push_back(fmt::format(
            "{} is not used: the host loads a copy of the plugin, so $ORIGIN is not its folder; "
            "use an absolute run path or LD_LIBRARY_PATH, or link the library statically",
            meant.string()));
      }
      break;
    }
  }
  return problems;
}

}  // namespace davit::plugin
