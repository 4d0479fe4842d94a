#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "host/base/clock.h"
#include "host/election/term.h"
#include "host/kube/api.h"
#include "host/observe/metrics.h"

namespace davit::election {

struct Settings {
  std::string name = "davit";
  std::string name_space;
  base::Duration lease_duration = std::chrono::seconds(15);
  base::Duration renew_deadline = std::chrono::seconds(10);
  base::Duration retry_period = std::chrono::seconds(2);

  bool operator==(const Settings&) const = default;
};

struct LeaderStatus {
  std::string identity;
  std::string holder;   // As last seen; empty if there is none.
  std::string problem;  // Why the Lease cannot be read or written now; empty if it can.
};

// In a Pod, the Pod's name.
std::string HostName();

// Runs leader election on its own thread until it is stopped, also after losing the Lease.
class Election {
 public:
  // Called on the election's thread with each new term, and must not block. Term::ended signals the
  // end of the term.
  using OnElected = std::function<void(std::shared_ptr<const Term>)>;

  // `api` should be used by nothing else, so that a renewal never waits.
  static std::unique_ptr<Election> Start(std::shared_ptr<kube::Api> api, Settings settings,
                                         std::shared_ptr<observe::MetricSet> metrics,
                                         OnElected on_elected);
  // Stops at once, and leaves the Lease to expire.
  virtual ~Election() = default;

  // Thread-safe.
  virtual LeaderStatus status() const = 0;
  // Keeps renewing a Lease that it holds, but acquires none from now on.
  virtual void StopContending() = 0;
  // Ends the term, stops, and releases the Lease if this host holds it. Takes at most `timeout`.
  virtual void Release(base::Duration timeout) = 0;
};

}  // namespace davit::election
