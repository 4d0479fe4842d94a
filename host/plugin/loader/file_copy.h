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

  // For a file that is not ours to change.
  explicit FileCopy(os::UniqueFd file) : file_(std::move(file)) {}
  // For a memfd, of which the loader maps the ranges `mapped`.
  FileCopy(os::UniqueFd memory, std::vector<ElfFile::Range> mapped);
  FileCopy(const FileCopy&) = delete;
  FileCopy& operator=(const FileCopy&) = delete;
  ~FileCopy();

  int descriptor() const { return file_.get(); }
  // Says that this process has loaded it, for good.
  void NoteMapped() { is_mapped_ = true; }

 private:
  void FreeUnmappedPages() const;

  const os::UniqueFd file_;
  const std::vector<ElfFile::Range> mapped_;
  const std::int64_t bytes_ = 0;  // Of memory.
  std::atomic<bool> is_mapped_ = false;
};

// Another descriptor for the same file, with these flags of open().
os::UniqueFd Reopen(const os::UniqueFd& file, int flags);

}  // namespace davit::plugin
