#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "host/cache/subscription.h"
#include "host/kube/api.h"

namespace davit::webhooks {

// What all parts of this folder use to reach the API server. The references must outlive them.
struct Cluster {
  std::shared_ptr<kube::Api> api;
  cache::InformerSource& informers;
  const base::Clock& clock;
};

// Objects that the host itself keeps: reads come from a watch, and show the writes made here.
// Objects are JSON text.
class Objects final : private cache::Listener {
 public:
  Objects(const Cluster& cluster, const cache::WatchKey& key, cache::FieldSet fields);

  bool synced() const { return subscription_.status().synced; }
  // Empty unless the watch fails.
  std::string problem() const { return subscription_.status().problem.message; }

  // Empty if there is none.
  std::string Get(const std::string& name) const;
  std::vector<std::string> List() const;

  // These give the stored object.
  base::Result<std::string> Create(std::string object, const net::CallOptions& options,
                                   bool dry_run = false);
  base::Result<std::string> Patch(const std::string& name, std::string merge_patch,
                                  const net::CallOptions& options);
  // Only if it is still as in `object`.
  base::Status Delete(json::JsonView object, const net::CallOptions& options);

 private:
  void OnChange(const cache::Change& /*change*/, const std::string& /*kind*/) override {}
  void OnStatusChanged() override {}

  base::Result<std::string> Send(std::string_view method, const std::string& name, std::string body,
                                 const net::CallOptions& options, bool dry_run);

  const std::shared_ptr<kube::Api> api_;
  cache::Subscription subscription_;
};

// The watch of one object.
cache::WatchKey ByName(const kube::GroupVersionResource& resource, const std::string& name_space,
                       const std::string& name);

// An error that only says that another replica, or an earlier write, got there first.
inline bool IsConflict(const base::Error& error) { return error.code == 409; }

}  // namespace davit::webhooks
