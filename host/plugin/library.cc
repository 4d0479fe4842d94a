#include "host/plugin/library.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <algorithm>
#include <map>
#include <mutex>

#define BOOST_DLL_USE_STD_FS
#include <boost/dll/shared_library.hpp>

namespace davit::plugin {
namespace {

base::Error Invalid(std::string message) { return {base::ErrorKind::kInvalid, std::move(message)}; }

// The loader answers a path that it has seen with the library that it loaded then, even if the
// descriptor is another file by now. So each load spells its serial number in idle path steps.
std::string UnseenPath(int descriptor, size_t serial) {
  std::string path = "/proc/self/fd/";
  for (; serial != 0; serial >>= 1U) path += (serial & 1U) != 0 ? "./" : "../fd/";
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
    return Invalid(fmt::format("{} returned no table for this host's ABI level {}",
                               DAVIT_ENTRY_SYMBOL, DAVIT_ABI_LEVEL));
  }
  constexpr size_t kLevelOneSize = offsetof(davit_plugin, call) + sizeof(davit_plugin::call);
  if (table->size < kLevelOneSize) {
    return Invalid(fmt::format("its table is too short: {} bytes, where ABI level 1 has {}",
                               table->size, kLevelOneSize));
  }
  if (table->abi_level > DAVIT_ABI_LEVEL) {
    return Invalid(fmt::format("it needs ABI level {}, but this host has level {}; upgrade Davit",
                               table->abi_level, DAVIT_ABI_LEVEL));
  }
  if (table->call == nullptr) return Invalid("its table has a null call function");
  return Library{table->call};
}

base::Result<Library> Open(const std::string& path) {
  namespace mode = boost::dll::load_mode;
  std::error_code error;
  const boost::dll::shared_library file(
      path, mode::rtld_now | mode::rtld_local | static_cast<mode::type>(RTLD_NODELETE), error);
  if (error) {
    const char* const reported = dlerror();
    std::string cause = reported != nullptr ? reported : error.message();
    if (cause.starts_with(path + ": ")) cause.erase(0, path.size() + 2);
    return Invalid("it cannot be loaded: " + cause);
  }
  if (!file.has(DAVIT_ENTRY_SYMBOL)) {
    return Invalid(fmt::format("not a plugin: it does not export {}", DAVIT_ENTRY_SYMBOL));
  }
  auto library =
      CheckTable(file.get<decltype(davit_plugin_entry)>(DAVIT_ENTRY_SYMBOL)(DAVIT_ABI_LEVEL));
  if (library) FindAddresses(path, *library);
  return library;
}

}  // namespace

base::Result<Library> Library::Load(const Image& image) {
  static std::mutex mutex;
  static std::map<std::string, Library> loaded;
  static size_t attempts = 0;

  const std::lock_guard lock(mutex);
  if (const auto known = loaded.find(image.sha256); known != loaded.end()) return known->second;
  auto library = Open(UnseenPath(image.memory.get(), ++attempts));
  if (library) loaded.emplace(image.sha256, *library);
  return library;
}

}  // namespace davit::plugin
