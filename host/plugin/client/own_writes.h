#pragma once

#include <memory>
#include <string>
#include <vector>

#include "host/plugin/client/gate.h"
#include "host/plugin/controller/watch.h"

namespace davit::plugin {

// Makes a plugin's cached reads show its own writes, before its watches deliver them. Thread-safe.
class OwnWrites {
 public:
  // Both must outlive it.
  OwnWrites(const std::vector<std::unique_ptr<Watch>>& watches, const base::Clock& clock)
      : watches_(watches), clock_(clock) {}

  // `reply` is the server's answer to a successful write. If it cannot stand in for the cached
  // object, this waits for the watch instead.
  void Record(CallContext& caller, const kube::GroupVersionResource& resource,
              const ResourceAttributes& access, std::string_view body, json::JsonView reply) const;

 private:
  void AwaitVersion(const CallContext& caller, const cache::Subscription& subscription,
                    const std::string& version) const;

  const std::vector<std::unique_ptr<Watch>>& watches_;
  const base::Clock& clock_;
};

}  // namespace davit::plugin
