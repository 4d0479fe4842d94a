// A plugin's own metrics, which Setup declares. The host serves them with the label `plugin`.
// `labels` are values, in the order of the declared names. Copies are cheap.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string_view>

#include "davit/abi.h"
#include "davit/client.h"
#include "davit/error.h"
#include "davit/json.h"

namespace davit {

using LabelValues = std::initializer_list<std::string_view>;

class Metric {
 public:
  explicit Metric(size_t position) : position_(position) {}

  // Takes one series off /metrics.
  void Remove(const Client& client, LabelValues labels = {}) const;

 protected:
  void Send(const Client& client, const char* action, double value, LabelValues labels) const;

 private:
  size_t position_;
};

class Counter : public Metric {
 public:
  using Metric::Metric;
  void Add(const Client& client, double amount = 1, LabelValues labels = {}) const;
};

class Gauge : public Metric {
 public:
  using Metric::Metric;
  void Set(const Client& client, double value, LabelValues labels = {}) const;
  void Add(const Client& client, double amount, LabelValues labels = {}) const;
};

class Histogram : public Metric {
 public:
  using Metric::Metric;
  void Observe(const Client& client, double value, LabelValues labels = {}) const;
};

}  // namespace davit

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/metrics.h"
#endif
