#pragma once

#include "host/observe/metrics.h"

namespace davit::os {

// Adds the current values of Prometheus's standard process_* series.
void AddProcessMetrics(observe::MetricSet& metrics);

}  // namespace davit::os
