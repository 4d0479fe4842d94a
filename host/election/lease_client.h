#pragma once

#include <functional>
#include <memory>
#include <string>

#include "host/election/lease.h"
#include "host/kube/api.h"
#include "host/kube/api_error.h"

namespace davit::election {

using LeaseResult = base::Result<Lease>;

// The requests of an election. For all but Create, RBAC rules can name the one Lease.
class LeaseClient {
 public:
  LeaseClient(std::shared_ptr<kube::Api> api, std::string name_space, std::string name)
      : api_(std::move(api)), name_space_(std::move(name_space)), name_(std::move(name)) {}

  LeaseResult Get(const net::CallOptions& options);
  LeaseResult Create(const LeaseRecord& record, const Annotations& annotations,
                     const net::CallOptions& options);
  // Fails with 409 unless `current` is still the stored version.
  LeaseResult Update(const Lease& current, const LeaseRecord& record,
                     const net::CallOptions& options);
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

}  // namespace davit::election
