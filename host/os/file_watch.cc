#include "host/os/file_watch.h"

#include <sys/stat.h>

namespace davit::os {

void FileWatch::Track(const std::string& path) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0) file = {};
  stamps_.emplace(
      path, Stamp{static_cast<std::int64_t>(file.st_dev), static_cast<std::int64_t>(file.st_ino),
                  file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec});
}

FileWatch FileWatch::Refreshed() const {
  FileWatch now;
  for (const auto& [path, stamp] : stamps_) now.Track(path);
  return now;
}

void FileWatch::Merge(const FileWatch& other) {
  stamps_.insert(other.stamps_.begin(), other.stamps_.end());
}

}  // namespace davit::os
