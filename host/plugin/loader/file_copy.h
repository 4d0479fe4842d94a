#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "host/os/unique_fd.h"
#include "host/plugin/loader/elf_file.h"

namespace davit::plugin {

// Owns the copy of a plugin's file. Mapped code keeps a whole memfd alive after it is closed, so
// the destructor frees the rest of it, such as the debug information. Thread-safe.
class FileCopy {
 public:
  // In bytes, of the whole process.
  struct Usage {
    std::int64_t current = 0;   // Whole copies.
    std::int64_t replaced = 0;  // What stays of those that were mapped.
  };
  static Usage TotalUsage();

  // For a file that other processes may use. Its pages are never freed.
  explicit FileCopy(os::UniqueFd file) : file_(std::move(file)) {}
  // For a memfd, of which the loader maps the ranges `mapped`.
  FileCopy(os::UniqueFd memory, std::vector<ElfFile::Range> mapped);
  FileCopy(const FileCopy&) = delete;
  FileCopy& operator=(const FileCopy&) = delete;
  ~FileCopy();

  int descriptor() const { return file_.get(); }
  // Call once this process has loaded it. It is never unloaded.
  void NoteMapped() { is_mapped_ = true; }

 private:
  void FreeUnmappedPages() const;

  const os::UniqueFd file_;
  const std::vector<ElfFile::Range> mapped_;
  const std::int64_t bytes_ = 0;  // Allocated by the memfd.
  std::atomic<bool> is_mapped_ = false;
};

// Another descriptor for the same file, with these flags of open().
os::UniqueFd Reopen(const os::UniqueFd& file, int flags);

}  // namespace davit::plugin
