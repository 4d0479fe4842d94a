#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "host/cache/informer_factory.h"
#include "host/kube/connection.h"
#include "host/manager/config.h"
#include "host/manager/roster.h"
#include "host/plugin/succession.h"

namespace davit::manager {

// What instances are given. All must live as long as the process.
struct Surroundings {
  kube::Connection& connection;
  cache::InformerFactory& informers;
  std::shared_ptr<net::WebClient> web;
  const base::Clock& clock;
};

// Brings the roster in line with one config, in three steps of which only the last changes
// anything.
//
// Threading: not synchronized; one rollout runs at a time.
class Rollout {
 public:
  // Finds what differs, and tries each new plugin in a child. Throws base::InputError.
  Rollout(const HostConfig& config, Roster& roster);
  Rollout(const Rollout&) = delete;
  Rollout& operator=(const Rollout&) = delete;
  // Stops the new instances, unless they were committed.
  ~Rollout();

  // Starts the new instances, which cannot act yet. Throws base::InputError if one rejects its
  // settings and, on a `reload`, if one fails in any way. At start-up those are retried instead.
  void Start(const Surroundings& surroundings, bool reload);
  // Replaces each old instance: fills its successor's caches, drains it, and lets the successor
  // act. The first step takes at most cacheSyncTimeout, and the second shutdownTimeout.
  void Commit(const Surroundings& surroundings);

 private:
  // At least one side is there.
  struct Swap {
    std::optional<Member> old;
    std::optional<Member> next;
    std::unique_ptr<plugin::WarmUp> warm_up;
    bool draining = false;
    base::TimePoint deadline;  // Of the present step.
  };

  void Plan(PluginConfig config, std::optional<Member> old);
  // True when the swap is complete.
  bool Advance(Swap& swap, const Surroundings& surroundings);
  void Finish(const Swap& swap, const Surroundings& surroundings);

  const HostConfig config_;
  Roster& roster_;
  std::vector<Swap> swaps_;
};

}  // namespace davit::manager
