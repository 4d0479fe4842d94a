#include "host/plugin/image.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <system_error>

#include "host/base/encoding.h"

namespace davit::plugin {
namespace {

constexpr off_t kMaxFileBytes = off_t{1} << 30U;

#ifdef __aarch64__
constexpr Elf64_Half kMachine = EM_AARCH64;
#else
constexpr Elf64_Half kMachine = EM_X86_64;
#endif

base::Error Invalid(std::string message) { return {base::ErrorKind::kInvalid, std::move(message)}; }
base::Error LastError() { return Invalid(std::generic_category().message(errno)); }

bool Within(std::string_view file, std::uint64_t offset, std::uint64_t size) {
  return offset <= file.size() && size <= file.size() - offset;
}

template <typename Entry>
Entry EntryAt(std::string_view file, std::uint64_t table, size_t position) {
  Entry entry{};
  std::memcpy(&entry, file.data() + table + (position * sizeof entry), sizeof entry);
  return entry;
}

// The dynamic loader maps what the headers promise, and dies of SIGBUS if the file is shorter.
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
  const base::Error truncated = Invalid("the file is truncated: it ends before its contents do");
  if (!file.starts_with(ELFMAG)) return Invalid("not a plugin: it is not an ELF shared object");
  if (file.size() < sizeof(Elf64_Ehdr)) return truncated;
  const auto header = EntryAt<Elf64_Ehdr>(file, 0, 0);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != kMachine) {
    return Invalid("it was built for another kind of processor");
  }
  if (header.e_type != ET_DYN) return Invalid("not a plugin: it is not a shared object");
  if (!IsComplete(file, header)) return truncated;
  return base::Ok{};
}

base::Result<base::UniqueFd> SealedCopy(const std::string& path) {
  // Without O_NONBLOCK, opening a pipe would wait for its writer.
  const base::UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return LastError();
  if (!S_ISREG(status.st_mode)) return Invalid("not a plugin: it is not a regular file");
  if (status.st_size > kMaxFileBytes) return Invalid("it is larger than the limit of 1 GiB");

  constexpr size_t kMaxNameBytes = 200;
  const std::string name = std::filesystem::path(path).filename().string().substr(0, kMaxNameBytes);
  base::UniqueFd memory(memfd_create(name.c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!memory) return LastError();
  for (off_t left = status.st_size; left > 0;) {
    const ssize_t sent = sendfile(memory.get(), file.get(), nullptr, left);
    if (sent < 0) return LastError();
    left = sent == 0 ? 0 : left - sent;
  }
  if (fcntl(memory.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE) != 0) {
    return LastError();
  }
  return memory;
}

}  // namespace

base::Result<std::shared_ptr<const Image>> Image::Read(const std::string& path) {
  auto memory = SealedCopy(path);
  if (!memory) return memory.error();
  const auto size = static_cast<size_t>(lseek(memory->get(), 0, SEEK_END));
  if (size == 0) return Invalid("not a plugin: the file is empty");
  void* const address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, memory->get(), 0);
  if (address == MAP_FAILED) return LastError();
  const auto unmap = [size](void* mapped) { munmap(mapped, size); };
  const std::unique_ptr<void, decltype(unmap)> mapping(address, unmap);

  const std::string_view file(static_cast<const char*>(address), size);
  if (const base::Status checked = CheckElf(file); !checked) return checked.error();
  return std::shared_ptr<const Image>(
      std::make_shared<Image>(Image{path, base::Sha256Hex(file), std::move(*memory)}));
}

}  // namespace davit::plugin
