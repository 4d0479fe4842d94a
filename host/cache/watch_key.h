#pragma once

#include <compare>
#include <string>

#include "host/kube/resource.h"
#include "host/kube/selector.h"

namespace davit::cache {

// Watches with equal keys share one informer.
struct WatchKey {
  kube::GroupVersionResource resource;
  std::string name_space;  // Empty for all.
  kube::LabelSelector labels;
  kube::FieldSelector fields;

  auto operator<=>(const WatchKey&) const = default;
};

}  // namespace davit::cache
