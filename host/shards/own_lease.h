#pragma once

#include <optional>
#include <string>

#include "host/shards/cluster.h"

namespace davit::shards {

// A Lease that this replica acquires and keeps. A write fails with 409 if it is not this replica's.
//
// Threading: not synchronized.
class OwnLease {
 public:
  // `cluster` must outlive it. `seen` is the version to acquire it from; nothing if there is none.
  OwnLease(const Cluster& cluster, const std::string& name, election::Labels labels,
           std::optional<election::Lease> seen = {})
      : cluster_(cluster),
        client_(cluster.Client(name)),
        labels_(std::move(labels)),
        lease_(std::move(seen)) {}

  // Claim acquires or renews it. Both set those annotations, and remove any whose value is empty.
  base::Status Claim(const net::CallOptions& options, const election::Annotations& annotations);
  base::Status Release(const net::CallOptions& options, const election::Annotations& annotations);
  base::Status Delete(const net::CallOptions& options);

 private:
  // Repeats `write` if the Lease has been edited or deleted, or if a reply was lost.
  base::Status Write(const std::function<base::Status()>& write, const net::CallOptions& options);
  base::Status Keep(election::LeaseResult written);

  const Cluster& cluster_;
  election::LeaseClient client_;
  const election::Labels labels_;
  std::optional<election::Lease> lease_;
};

}  // namespace davit::shards
