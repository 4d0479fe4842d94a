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
  // `watches` must outlive it.
  explicit OwnWrites(const std::vector<std::unique_ptr<Watch>>& watches) : watches_(watches) {}

  // `reply` is the server's answer to a successful write. If it cannot stand in for the cached
  // object, this waits for the watch instead.
  void Record(CallContext& caller, const kube::GroupVersionResource& resource,
              const ResourceAttributes& access, std::string_view body, json::JsonView reply) const;

 private:
  const std::vector<std::unique_ptr<Watch>>& watches_;
};

}  // namespace davit::plugin
