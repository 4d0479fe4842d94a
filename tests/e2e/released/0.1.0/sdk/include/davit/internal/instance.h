#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "davit/abi.h"
#include "davit/client.h"
#include "davit/controller.h"
#include "davit/internal/host_link.h"
#include "davit/json.h"
#include "davit/plugin.h"
#include "davit/setup.h"

namespace davit::internal {

// A plugin's object with its declarations. It turns hooks' JSON into calls.
class Instance {
 public:
  using Factory = std::unique_ptr<Plugin> (*)(Setup& setup, const Json& config);

  Instance(Factory construct, const Json& request)
      : setup_(request["name"].AsString()), plugin_(construct(setup_, request["config"])) {
    setup_.facts_.dry_run = request["dryRun"].AsBool();
    for (const auto& watch : setup_.facts_.watches) watch->Seal();
  }

  [[nodiscard]] Json Declarations() const {
    Json lists = setup_.lists_;
    for (const auto& watch : setup_.facts_.watches) lists.Edit("watches").Append(watch->manifest);
    for (const auto& controller : setup_.controllers_) {
      lists.Edit("controllers").Append(controller->manifest);
    }
    return lists;
  }

  void Start(const HostLink& link, davit_handle instance) {
    setup_.facts_.handle = instance;
    Run(link, &Plugin::Start);
  }

  void Lead(const HostLink& link) { Run(link, &Plugin::OnLeading); }
  void StopLeading(const HostLink& link) { Run(link, &Plugin::OnNotLeading); }
  void Stop(const HostLink& link) { Run(link, &Plugin::Stop); }

  Json HandleChange(const HostLink& link, const Json& request) {
    WatchSpec& watch = WatchIn(request);
    Change change{.type = Change::Type::kUpdate,
                  .object = Object(watch.view, request["object"]),
                  .old = {},
                  .initial = request["initial"].AsBool(),
                  .resync = request["resync"].AsBool(),
                  .rewound = request["rewound"].AsBool()};
    if (request["type"].AsString() == "update") {
      change.old = request.Has("old") ? Object(watch.view, request["old"]) : change.object;
    } else {
      change.type =
          request["type"].AsString() == "add" ? Change::Type::kAdd : Change::Type::kDelete;
    }
    Client client(link, setup_.facts_);
    for (const auto& handler : watch.handlers) handler(client, change);
    if (!std::exchange(watch.wants_replay, false)) return {};
    return {{"replay", true}};
  }

  [[nodiscard]] Json Reconcile(const HostLink& link, const Json& json) const {
    Request request{.key = {json["namespace"].AsString(), json["name"].AsString()},
                    .failures = json["failures"].AsInt(),
                    .tombstone = {}};
    if (const Json& tombstone = json["tombstone"]; tombstone.IsObject()) {
      request.tombstone.emplace(WatchIn(tombstone).view, tombstone["object"]);
      request.rewound = tombstone["rewound"].AsBool();
    }
    Client client(link, setup_.facts_);
    const auto position = static_cast<size_t>(json["controller"].AsInt());
    const Result result = setup_.controllers_.at(position)->reconcile(client, request);
    if (!result.requeue_after) return {};
    return {{"requeueAfterMs", Milliseconds(*result.requeue_after)}};
  }

 private:
  void Run(const HostLink& link, void (Plugin::*hook)(Client&)) {
    Client client(link, setup_.facts_);
    ((*plugin_).*hook)(client);
  }

  [[nodiscard]] WatchSpec& WatchIn(const Json& request) const {
    return *setup_.facts_.watches.at(static_cast<size_t>(request["watch"].AsInt()));
  }

  Setup setup_;  // Outlives the plugin, whose watches point into it.
  std::unique_ptr<Plugin> plugin_;
};

}  // namespace davit::internal
