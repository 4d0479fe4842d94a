#pragma once

#include "host/observe/metrics.h"

namespace davit::os {

// Prometheus's standard process_* series, and the others that are about the whole process, as of
// now.
void AddProcessMetrics(observe::MetricSet& metrics);

}  // namespace davit::os
