#include "host/plugin/loader/plugin_binary.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <map>
#include <system_error>

#include "host/base/encoding.h"
#include "host/base/mutex.h"
#include "host/os/files.h"

namespace davit::plugin {
namespace {

namespace fs = std::filesystem;

constexpr off_t kMaxFileBytes = off_t{1} << 30U;

base::Error LastError() { return base::Invalid(std::generic_category().message(errno)); }

std::string ShortName(const std::string& path) {
  constexpr size_t kMaxNameBytes = 200;
  return fs::path(path).filename().string().substr(0, kMaxNameBytes);
}

// Succeeds also if the file ends before `size`.
bool CopyBytes(const os::UniqueFd& from, const os::UniqueFd& to, off_t size) {
  for (off_t offset = 0; offset < size;) {
    const ssize_t sent = sendfile(to.get(), from.get(), &offset, size - offset);
    if (sent <= 0) return sent == 0;
  }
  return true;
}

// `fill` writes the content, and sets errno if it fails.
base::Result<os::UniqueFd> NewMemoryFile(const std::string& path,
                                         const std::function<bool(const os::UniqueFd&)>& fill) {
  // A seal against writes would also keep FileCopy from freeing pages.
  const os::UniqueFd memory(memfd_create(ShortName(path).c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!memory || !fill(memory) ||
      fcntl(memory.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0) {
    return LastError();
  }
  os::UniqueFd read_only = Reopen(memory, O_RDONLY);
  if (!read_only) return LastError();
  return read_only;
}

base::Result<os::UniqueFd> CopyToMemory(const std::string& path) {
  // Without O_NONBLOCK, opening a pipe would wait for its writer.
  const os::UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return LastError();
  if (!S_ISREG(status.st_mode)) return base::Invalid("not a plugin: it is not a regular file");
  if (status.st_size > kMaxFileBytes) return base::Invalid("it is larger than the limit of 1 GiB");
  return NewMemoryFile(path, [&](const auto& to) { return CopyBytes(file, to, status.st_size); });
}

// Profilers find symbols by the path of the mapped file, and a memfd has none. A copy that is there
// already is kept, since replacing it would take the path from the processes that have it mapped.
base::Result<os::UniqueFd> CopyToFile(std::string_view bytes, const std::string& path) {
  if (const auto present = os::ReadFile(path, bytes.size()); !present || *present != bytes) {
    if (const base::Status written = os::WriteFile(path, bytes); !written) return written.error();
  }
  os::UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return LastError();
  return file;
}

base::Result<std::shared_ptr<FileCopy>> SharedCopy(const PluginBinary& binary, os::UniqueFd memory,
                                                   std::string_view bytes) {
  static base::Mutex mutex;
  static std::map<std::string, std::weak_ptr<FileCopy>> copies;
  const base::MutexLock lock(mutex);
  std::erase_if(copies, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<FileCopy> copy = copies[binary.sha256].lock();
  if (copy) return copy;

  if (const char* folder = std::getenv("DAVIT_PLUGIN_COPY_DIR");
      folder != nullptr && *folder != 0) {
    auto file = CopyToFile(
        bytes, fmt::format("{}/{:.12}-{}", folder, binary.sha256, ShortName(binary.path)));
    if (!file) {
      return base::Invalid(fmt::format("it cannot be copied to {}, the DAVIT_PLUGIN_COPY_DIR: {}",
                                       folder, file.error().message));
    }
    copy = std::make_shared<FileCopy>(std::move(*file));
  } else {
    copy = std::make_shared<FileCopy>(std::move(memory), binary.elf.mapped);
  }
  copies[binary.sha256] = copy;
  return copy;
}

base::Result<std::shared_ptr<const PluginBinary>> FromMemory(const std::string& path,
                                                             base::Result<os::UniqueFd> memory) {
  if (!memory) return memory.error();
  const auto size = static_cast<size_t>(lseek(memory->get(), 0, SEEK_END));
  if (size == 0) return base::Invalid("not a plugin: the file is empty");
  void* const address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, memory->get(), 0);
  if (address == MAP_FAILED) return LastError();
  const auto unmap = [size](void* mapped) { munmap(mapped, size); };
  const std::unique_ptr<void, decltype(unmap)> mapping(address, unmap);

  const std::string_view file(static_cast<const char*>(address), size);
  auto elf = ElfFile::Parse(file);
  if (!elf) return elf.error();
  PluginBinary binary{.path = path, .sha256 = base::Sha256Hex(file), .elf = std::move(*elf)};
  auto copy = SharedCopy(binary, std::move(*memory), file);
  if (!copy) return copy.error();
  binary.copy = std::move(*copy);
  return std::shared_ptr<const PluginBinary>(std::make_shared<PluginBinary>(std::move(binary)));
}

}  // namespace

base::Result<std::shared_ptr<const PluginBinary>> PluginBinary::Read(const std::string& path) {
  return FromMemory(path, CopyToMemory(path));
}

base::Result<std::shared_ptr<const PluginBinary>> PluginBinary::FromBytes(const std::string& source,
                                                                          std::string_view bytes) {
  return FromMemory(source,
                    NewMemoryFile(source, [&](const auto& to) { return os::WriteAll(to, bytes); }));
}

}  // namespace davit::plugin
