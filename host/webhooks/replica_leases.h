#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "host/webhooks/listing.h"
#include "host/webhooks/objects.h"
#include "host/webhooks/settings.h"

namespace davit::webhooks {

// Each replica keeps its Listing in an annotation of a Lease of its own, and watches the others'.
//
// Threading: not synchronized.
class ReplicaLeases {
 public:
  ReplicaLeases(const Settings& settings, const Cluster& cluster);

  // Writes this replica's Lease if `listing` has changed or a renewal is due.
  void Publish(const Listing& listing, const net::CallOptions& options);
  // The other live replicas. Nothing unless this one's Lease and its watch work. Call it often:
  // like the election, it times a Lease from when it saw that change, and trusts no other clock.
  std::optional<std::vector<Listing>> Others();
  void DeleteExpired(const net::CallOptions& options);
  void Leave(const net::CallOptions& options);

  // Empty if there is none.
  std::string problem() const { return problem_.empty() ? leases_.problem() : problem_; }

 private:
  struct Seen {
    std::string version;
    base::TimePoint expiry;
  };

  std::string Body(const Listing& listing) const;

  const std::string label_;  // The value that the Leases of all replicas have.
  const std::string name_;
  const std::chrono::seconds duration_;
  const base::Clock& clock_;
  Objects leases_;
  std::optional<Listing> published_;
  base::TimePoint write_at_ = base::TimePoint::min();
  std::string problem_;
  std::map<std::string, Seen> seen_;  // By name.
};

}  // namespace davit::webhooks
