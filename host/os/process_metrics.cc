#include "host/os/process_metrics.h"

#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>

namespace davit::os {
namespace {

const std::chrono::system_clock::time_point kStartTime = std::chrono::system_clock::now();

double OpenDescriptors() {
  std::error_code error;
  double count = -1;  // Leaves out the iterator's own descriptor.
  for (std::filesystem::directory_iterator at("/proc/self/fd", error), end; !error && at != end;
       at.increment(error)) {
    ++count;
  }
  return count;
}

}  // namespace

base::Duration CpuTime(clockid_t clock) {
  timespec cpu{};
  clock_gettime(clock, &cpu);
  return std::chrono::seconds(cpu.tv_sec) + base::Duration(cpu.tv_nsec);
}

MemorySizes MemoryOf(const std::string& process) {
  size_t virtual_pages = 0;
  size_t resident_pages = 0;
  std::ifstream sizes;
  sizes.imbue(std::locale::classic());  // A plugin may have changed the global one.
  sizes.open("/proc/" + process + "/statm");
  sizes >> virtual_pages >> resident_pages;
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  return {virtual_pages * page, resident_pages * page};
}

void AddProcessMetrics(observe::MetricSet& metrics) {
  metrics.Counter("process_cpu_seconds_total", "User and system CPU time.")
      .Increment(base::Seconds(CpuTime(CLOCK_PROCESS_CPUTIME_ID)));

  const MemorySizes memory = MemoryOf("self");
  metrics.Gauge("process_virtual_memory_bytes", "Virtual memory.")
      .Set(static_cast<double>(memory.virtual_bytes));
  metrics.Gauge("process_resident_memory_bytes", "Resident memory.")
      .Set(static_cast<double>(memory.resident_bytes));

  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  metrics.Gauge("process_open_fds", "Open file descriptors.").Set(OpenDescriptors());
  metrics.Gauge("process_max_fds", "The limit on open file descriptors.")
      .Set(static_cast<double>(descriptors.rlim_cur));
  metrics.Gauge("process_start_time_seconds", "When the process started, in Unix time.")
      .Set(base::Seconds(kStartTime.time_since_epoch()));
}

}  // namespace davit::os
