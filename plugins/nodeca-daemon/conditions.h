// The three status conditions. Their text matches OpenShift's, on which its alerts and users rely.
#pragma once

#include <optional>
#include <string>

#include "api.h"
#include "davit/object.h"
#include "davit/status.h"

namespace nodeca {

inline constexpr const char* kDegraded = "NodeCADaemonControllerDegraded";

// The DaemonSet as the cache had it before this reconcile's apply.
struct Observed {
  std::optional<davit::Object> daemon_set;
  std::optional<std::string> read_error;
};

inline davit::Condition Available(const Observed& observed) {
  constexpr const char* kType = "NodeCADaemonAvailable";
  if (observed.read_error) {
    return {kType, "Unknown", "Unknown",
            "Unable to check daemon set availability: " + *observed.read_error};
  }
  if (!observed.daemon_set) {
    return {kType, "False", "NotFound", "The daemon set node-ca does not exist"};
  }
  if (*observed.daemon_set->As<api::DaemonSet>().status->number_available > 0) {
    return {kType, "True", "AsExpected", "The daemon set node-ca has available replicas"};
  }
  return {kType, "False", "NoAvailableReplicas",
          "The daemon set node-ca does not have available replicas"};
}

inline davit::Condition Progressing(const Observed& observed) {
  constexpr const char* kType = "NodeCADaemonProgressing";
  if (observed.read_error) {
    return {kType, "Unknown", "Unknown",
            "Unable to check daemon set progress: " + *observed.read_error};
  }
  if (!observed.daemon_set) {
    return {kType, "True", "NotFound", "The daemon set node-ca does not exist"};
  }
  const auto daemon_set = observed.daemon_set->As<api::DaemonSet>();
  if (*daemon_set.metadata->generation != *daemon_set.status->observed_generation) {
    return {kType, "True", "Progressing", "The daemon set node-ca is updating node pods"};
  }
  if (*daemon_set.status->number_unavailable > 0) {
    return {kType, "True", "Unavailable", "The daemon set node-ca is deploying node pods"};
  }
  return {kType, "False", "AsExpected", "The daemon set node-ca is deployed"};
}

inline davit::Condition Degraded(const std::optional<std::string>& error) {
  if (error) return {kDegraded, "True", "Error", *error};
  return {kDegraded, "False", "AsExpected"};
}

}  // namespace nodeca
