#include "host/plugin/loader/file_copy.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <string>

#include "host/os/files.h"

namespace davit::plugin {
namespace {

std::atomic<std::int64_t> current_bytes = 0;
std::atomic<std::int64_t> replaced_bytes = 0;

std::int64_t AllocatedBytes(const os::UniqueFd& file) {
  struct stat status{};
  fstat(file.get(), &status);
  return status.st_blocks * S_BLKSIZE;
}

bool IsTraced() {
  constexpr size_t kMaxBytes = size_t{1} << 20U;
  const auto status = os::ReadFile("/proc/self/status", kMaxBytes);
  return status && status->find("TracerPid:\t") != status->find("TracerPid:\t0\n");
}

}  // namespace

os::UniqueFd Reopen(const os::UniqueFd& file, int flags) {
  const std::string path = "/proc/self/fd/" + std::to_string(file.get());
  return os::UniqueFd(open(path.c_str(), flags | O_CLOEXEC));
}

FileCopy::Usage FileCopy::TotalUsage() { return {current_bytes, replaced_bytes}; }

FileCopy::FileCopy(os::UniqueFd memory, std::vector<ElfFile::Range> mapped)
    : file_(std::move(memory)), mapped_(std::move(mapped)), bytes_(AllocatedBytes(file_)) {
  current_bytes += bytes_;
}

FileCopy::~FileCopy() {
  if (is_mapped_ && bytes_ > 0) {
    // A debugger reads the debug information of every loaded library as it needs it.
    if (!IsTraced()) FreeUnmappedPages();
    replaced_bytes += AllocatedBytes(file_);
  }
  current_bytes -= bytes_;
}

void FileCopy::FreeUnmappedPages() const {
  const os::UniqueFd writable = Reopen(file_, O_WRONLY);
  const auto page = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  std::uint64_t begin = 0;
  const auto free_up_to = [&](std::uint64_t end) {
    if (end <= begin) return;
    fallocate(writable.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(begin),
              static_cast<off_t>(end - begin));
  };
  for (const ElfFile::Range& range : mapped_) {
    free_up_to(range.begin / page * page);
    begin = std::max(begin, (range.end + page - 1) / page * page);
  }
  free_up_to(bytes_);
}

}  // namespace davit::plugin
