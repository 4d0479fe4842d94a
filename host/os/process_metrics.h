#pragma once

#include <ctime>
#include <string>

#include "host/base/clock.h"
#include "host/observe/metrics.h"

namespace davit::os {

// Of a thread's or a process's clock. Zero if that has ended.
base::Duration CpuTime(clockid_t clock);

struct MemorySizes {
  size_t virtual_bytes = 0;
  size_t resident_bytes = 0;
};
// `process` is an id, or "self".
MemorySizes MemoryOf(const std::string& process);

// Adds the current values of Prometheus's standard process_* series.
void AddProcessMetrics(observe::MetricSet& metrics);

}  // namespace davit::os
