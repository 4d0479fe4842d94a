#pragma once

#include "davit/internal/inline.h"
#include "davit/metrics.h"

namespace davit {

DAVIT_INLINE void Metric::Remove(const Client& client, LabelValues labels) const {
  Send(client, "remove", 0, labels);
}

DAVIT_INLINE void Metric::Send(const Client& client, const char* action, double value,
                               LabelValues labels) const {
  try {
    client.Invoke(DAVIT_OP_METRIC, {{"metric", position_},
                                    {"labels", Json::ArrayOf(labels)},
                                    {"action", action},
                                    {"value", value}});
  } catch (const TooLarge& error) {
    // Exceeding the limit on series must not fail the reconcile.
    client.LogWarn("a metric was dropped", {{"error", error.what()}});
  }
}

DAVIT_INLINE void Counter::Add(const Client& client, double amount, LabelValues labels) const {
  Send(client, "add", amount, labels);
}

DAVIT_INLINE void Gauge::Set(const Client& client, double value, LabelValues labels) const {
  Send(client, "set", value, labels);
}

DAVIT_INLINE void Gauge::Add(const Client& client, double amount, LabelValues labels) const {
  Send(client, "add", amount, labels);
}

DAVIT_INLINE void Histogram::Observe(const Client& client, double value, LabelValues labels) const {
  Send(client, "observe", value, labels);
}

}  // namespace davit
