#include "host/plugin/loader/library.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <link.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "host/base/mutex.h"
#include "host/base/thread_state.h"

#define BOOST_DLL_USE_STD_FS
#include <boost/dll/shared_library.hpp>

namespace davit::plugin {
namespace {

// A debugger opens each library by the loader's name for it, which here is a descriptor's path.
struct DebugFile {
  std::shared_ptr<FileCopy> copy;
  os::UniqueFd descriptor;
};

// The loader keeps that path after the descriptor is closed. Each load takes the next of a range of
// high numbers that other files seldom use, so the path of a replaced version names no other file,
// and is free if that version is loaded again.
int NextDescriptorNumber() {
  constexpr rlim_t kHighest = 4096;
  static rlim_t loads = 0;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlim_t half = std::clamp<rlim_t>(limit.rlim_cur, 2, kHighest) / 2;
  return static_cast<int>(half + (loads++ % half));
}

// Null if no descriptor is left.
std::shared_ptr<const DebugFile> NewDebugFile(const std::shared_ptr<FileCopy>& copy, int number) {
  os::UniqueFd descriptor(fcntl(copy->descriptor(), F_DUPFD_CLOEXEC, number));
  if (!descriptor) descriptor.Reset(fcntl(copy->descriptor(), F_DUPFD_CLOEXEC, 0));
  if (!descriptor) return nullptr;
  return std::make_shared<DebugFile>(DebugFile{copy, std::move(descriptor)});
}

// dlopen caches by path, even if the descriptor has since become another file. So make each path
// unique by inserting "./" and "../fd/".
std::string UniquePath(int descriptor) {
  static std::map<int, size_t> uses;
  // A debugger cannot use /proc/self. getpid() is wrong if /proc is from another PID namespace.
  std::error_code error;
  const std::string pid = std::filesystem::read_symlink("/proc/self", error);
  std::string path = "/proc/" + (error ? "self" : pid) + "/fd/";
  for (size_t serial = uses[descriptor]++; serial != 0; serial >>= 1U) {
    path += (serial & 1U) != 0 ? "./" : "../fd/";
  }
  return path + std::to_string(descriptor);
}

void FindAddresses(const std::string& path, Library& library) {
  std::pair<const std::string&, Library&> search(path, library);
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* data) {
        auto& [wanted, found] = *static_cast<decltype(search)*>(data);
        if (wanted != object->dlpi_name) return 0;
        found.begin = object->dlpi_addr;
        for (size_t i = 0; i < object->dlpi_phnum; ++i) {
          const auto& segment = object->dlpi_phdr[i];
          found.end = std::max(found.end, found.begin + segment.p_vaddr + segment.p_memsz);
        }
        return 1;
      },
      &search);
}

base::Result<Library> CheckTable(const davit_plugin* table) {
  if (table == nullptr) {
    return base::Invalid(fmt::format("{} returned no table for this host's ABI level {}",
                                     DAVIT_ENTRY_SYMBOL, DAVIT_NEWEST_ABI_LEVEL));
  }
  constexpr size_t kLevelOneSize = offsetof(davit_plugin, call) + sizeof(davit_plugin::call);
  if (table->size < kLevelOneSize) {
    return base::Invalid(fmt::format("its table is too short: {} bytes, where ABI level 1 has {}",
                                     table->size, kLevelOneSize));
  }
  if (table->abi_level > DAVIT_NEWEST_ABI_LEVEL) {
    return base::Invalid(
        fmt::format("it needs ABI level {}, but this host has level {}; upgrade Davit",
                    table->abi_level, DAVIT_NEWEST_ABI_LEVEL));
  }
  if (table->call == nullptr) return base::Invalid("its table has a null call function");
  return Library{table->call};
}

base::Result<Library> Open(const std::string& path, FileCopy& copy) {
  const base::PluginThreadState state;
  namespace mode = boost::dll::load_mode;
  std::error_code error;
  const boost::dll::shared_library file(
      path, mode::rtld_now | mode::rtld_local | static_cast<mode::type>(RTLD_NODELETE), error);
  if (error) {
    const char* const reported = dlerror();
    std::string cause = reported != nullptr ? reported : error.message();
    if (cause.starts_with(path + ": ")) cause.erase(0, path.size() + 2);
    return base::Invalid("it cannot be loaded: " + cause);
  }
  copy.NoteMapped();
  if (!file.has(DAVIT_ENTRY_SYMBOL)) {
    return base::Invalid(fmt::format("not a plugin: it does not export {}", DAVIT_ENTRY_SYMBOL));
  }
  auto library = CheckTable(
      file.get<decltype(davit_plugin_entry)>(DAVIT_ENTRY_SYMBOL)(DAVIT_NEWEST_ABI_LEVEL));
  if (library) FindAddresses(path, *library);
  return library;
}

}  // namespace

base::Result<Library> Library::Load(const PluginBinary& binary) {
  struct Loaded {
    Library library;
    int number = 0;
    std::weak_ptr<const DebugFile> debug_file;
  };
  static base::Mutex mutex;
  static std::map<std::string, Loaded> loaded;

  const base::MutexLock lock(mutex);
  auto known = loaded.find(binary.sha256);
  std::shared_ptr<const DebugFile> file;
  if (known != loaded.end()) {
    file = known->second.debug_file.lock();
    if (!file) file = NewDebugFile(binary.copy, known->second.number);
  } else {
    file = NewDebugFile(binary.copy, NextDescriptorNumber());
    if (!file) return base::Invalid("it cannot be loaded: no descriptor is left");
    const int number = file->descriptor.get();
    auto opened = Open(UniquePath(number), *binary.copy);
    if (!opened) return opened;
    known = loaded.emplace(binary.sha256, Loaded{*opened, number}).first;
  }
  known->second.debug_file = file;
  Library library = known->second.library;
  library.debug_file = std::move(file);
  return library;
}

}  // namespace davit::plugin
