#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

namespace davit::os {

// Notices that files were written, replaced, created or removed, by comparing stat results. Unlike
// inotify, that follows any chain of symbolic links and works on every file system.
//
// Threading: not synchronized.
class FileWatch {
 public:
  // Remembers the file as it is now. Call it before reading the file, so that no change is missed.
  void Track(const std::string& path);
  // The same files, as they are now.
  FileWatch Refreshed() const;
  void Merge(const FileWatch& other);

  bool operator==(const FileWatch&) const = default;

 private:
  using Stamp = std::array<std::int64_t, 5>;
  std::map<std::string, Stamp> stamps_;
};

}  // namespace davit::os
