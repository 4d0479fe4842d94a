#pragma once

#include "host/base/metrics.h"

namespace davit::manager {

// Prometheus's standard process_* series, and the others that are about the whole process, as of
// now.
void AddProcessMetrics(base::MetricSet& metrics);

}  // namespace davit::manager
