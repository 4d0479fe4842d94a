#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "host/base/clock.h"
#include "host/election/lease.h"
#include "host/election/term.h"
#include "host/kube/api.h"
#include "host/observe/metrics.h"

namespace davit::election {

struct Settings {
  // Fills in the namespaces that are not set.
  Settings In(const std::string& default_namespace) const {
    Settings filled = *this;
    if (filled.name_space.empty()) filled.name_space = default_namespace;
    if (also_hold && also_hold->name_space.empty())
      filled.also_hold->name_space = filled.name_space;
    return filled;
  }
  // One or two, in the order of acquiring them.
  std::vector<LeaseName> Leases() const {
    const LeaseName own{name, name_space};
    return also_hold && also_hold != own ? std::vector{*also_hold, own} : std::vector{own};
  }

  std::string name = "davit";
  std::string name_space;
  base::Duration lease_duration = std::chrono::seconds(15);
  base::Duration renew_deadline = std::chrono::seconds(10);
  base::Duration retry_period = std::chrono::seconds(2);
  // A leader must hold this Lease too. It keeps apart hosts whose own Leases differ.
  std::optional<LeaseName> also_hold;

  bool operator==(const Settings&) const = default;
};

struct LeaderStatus {
  std::string identity;
  std::string holder;       // As last seen; empty if there is none.
  std::string problem;      // Why the Lease cannot be read or written now; empty if it can.
  Annotations annotations;  // Of the Lease, as last seen.
};

// Follows and edits the Lease's annotations. Called on the election's thread, and must not block.
class AnnotationListener {
 public:
  virtual ~AnnotationListener() = default;
  // For each version of the Lease that is read, before a term begins with it.
  virtual void OnSeen(const Annotations& annotations) = 0;
  // Before this host acquires or renews the Lease, with the annotations last seen.
  virtual void BeforeWrite(Annotations& annotations) = 0;
};

// In a Pod, the Pod's name.
std::string HostName();
// HOSTNAME_UUID, so that a restarted process does not mistake the old process's Lease for its own.
std::string NewIdentity();

// Runs leader election on its own thread until it is stopped, also after losing the Lease.
class Election {
 public:
  // Called on the election's thread with each new term, and must not block. Term::ended signals the
  // end of the term.
  using OnElected = std::function<void(std::shared_ptr<const Term>)>;

  // `api` should be used only for Leases, so that a renewal never waits. `listener` must outlive
  // it.
  static std::unique_ptr<Election> Start(std::shared_ptr<kube::Api> api, Settings settings,
                                         std::string identity,
                                         std::shared_ptr<observe::MetricSet> metrics,
                                         OnElected on_elected, AnnotationListener& listener);
  // Stops at once, and leaves the Lease to expire.
  virtual ~Election() = default;

  // Thread-safe.
  virtual LeaderStatus status() const = 0;
  // Thread-safe. Cuts the leader's wait for its next renewal short.
  virtual void RenewNow() = 0;
  // Keeps renewing a Lease that it holds, but acquires none from now on.
  virtual void StopContending() = 0;
  // Ends the term, stops, and releases the Lease if this host holds it. Takes at most `timeout`.
  // Call it only once nothing writes any more.
  virtual void Release(base::Duration timeout) = 0;
};

}  // namespace davit::election
