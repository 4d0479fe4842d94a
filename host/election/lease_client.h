#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "host/election/lease.h"
#include "host/kube/api.h"
#include "host/kube/api_error.h"
#include "host/kube/resource.h"

namespace davit::election {

inline const kube::GroupVersionResource kLeases{"coordination.k8s.io", "v1", "leases"};

using LeaseResult = base::Result<Lease>;

// The requests of an election. For all but Create, RBAC rules can name the one Lease.
class LeaseClient {
 public:
  LeaseClient(std::shared_ptr<kube::Api> api, std::string name_space, std::string name)
      : api_(std::move(api)), name_space_(std::move(name_space)), name_(std::move(name)) {}

  LeaseResult Get(const net::CallOptions& options);
  LeaseResult Create(const LeaseRecord& record, const Annotations& annotations,
                     const net::CallOptions& options, const Labels& labels = {});
  // These two fail with 409 unless `current` is still the stored version.
  LeaseResult Update(const Lease& current, const LeaseRecord& record,
                     const net::CallOptions& options);
  base::Status Delete(const Lease& current, const net::CallOptions& options);
  // Reads the Lease, lets `edit` change its annotations, and writes it if that did. Any host may do
  // so: the holder's next renewal then reads the Lease again.
  LeaseResult EditAnnotations(const std::function<void(Annotations&)>& edit,
                              const net::CallOptions& options);

  // Calls `on_change` with each version after `from`, until it returns false or the server ends the
  // watch after `span`. False if the watch failed, or the Lease was deleted.
  bool Watch(const Lease& from, std::chrono::seconds span, const net::CallOptions& options,
             const std::function<bool(Lease)>& on_change);

 private:
  LeaseResult Send(const char* method, const std::string& name, std::string body,
                   const net::CallOptions& options);

  std::shared_ptr<kube::Api> api_;
  std::string name_space_;
  std::string name_;
};

// For labelling the Leases that belong to the one of that name, which may be too long for a label.
std::string LabelValueOf(const std::string& lease);

// A consistent read.
base::Result<std::vector<Lease>> ListLeases(kube::Api& api, const std::string& name_space,
                                            const std::string& label_selector,
                                            const net::CallOptions& options);

}  // namespace davit::election
