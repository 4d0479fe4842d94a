// What a plugin's caches, queues and history know of one key.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "host/plugin/controller/watch_table.h"

namespace davit::plugin {

struct Explanation {
  struct InWatch {
    WatchSpec spec;
    bool synced = false;
    bool cached = false;  // It holds an object of that key.
  };

  KeyStatus status;  // In the controller where it is most active.
  std::vector<InWatch> watches;
  std::vector<ReconcileRecord> history;  // Newest first.
};

using Controllers = std::vector<std::shared_ptr<Controller>>;

Explanation Explain(const std::string& key, const Controllers& controllers,
                    const WatchTable& watches, const History& history);

// For `davit reconcile`: queues it for the controllers that are known to take it, or else for all.
void EnqueueOnCommand(const std::string& key, const Controllers& controllers,
                      const WatchTable& watches, const History& history);

}  // namespace davit::plugin
