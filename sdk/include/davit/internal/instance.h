#pragma once

#include <cstddef>
#include <memory>
#include <string>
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
    for (const auto& webhook : setup_.webhooks_) lists.Edit("webhooks").Append(webhook->manifest);
    return lists;
  }

  void LogNotes(const HostLink& link) const {
    const Client client(link, setup_.facts_);
    for (const std::string& note : setup_.notes_) client.LogInfo(note);
  }

  void Start(const HostLink& link, davit_handle instance) {
    setup_.facts_.handle = instance;
    Run(link, &Plugin::Start);
  }

  void Lead(const HostLink& link) { Run(link, &Plugin::OnLeading); }
  void StopLeading(const HostLink& link) { Run(link, &Plugin::OnNotLeading); }
  void Stop(const HostLink& link) { Run(link, &Plugin::Stop); }

  void RunTask(const HostLink& link, const Json& request) const {
    Client client(link, setup_.facts_);
    setup_.tasks_.at(static_cast<size_t>(request["task"].AsInt()))(client);
  }

  void CheckReadiness(const HostLink& link) const {
    Client client(link, setup_.facts_);
    setup_.readiness_check_(client);
  }

  [[nodiscard]] Json AnswerWebhook(const HostLink& link, Json request) const {
    Client client(link, setup_.facts_);
    const auto position = static_cast<size_t>(request["webhook"].AsInt());
    return setup_.webhooks_.at(position)->Answer(client, std::move(request));
  }

  Json HandleChange(const HostLink& link, const Json& request) {
    const auto position = static_cast<size_t>(request["watch"].AsInt());
    if (position < setup_.facts_.watches.size()) {
      return HandleChange(link, request, *setup_.facts_.watches[position]);
    }
    // Another thread may just have removed it.
    const AddedWatches::Spec added = setup_.facts_.added->Find(position);
    return added ? HandleChange(link, request, *added) : Json();
  }

  Json HandleChange(const HostLink& link, const Json& request, WatchSpec& watch) const {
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
    if (!std::exchange(*watch.wants_replay, false)) return {};
    return {{"replay", true}};
  }

  [[nodiscard]] Json Reconcile(const HostLink& link, const Json& json) const {
    const ControllerSpec& controller =
        *setup_.controllers_.at(static_cast<size_t>(json["controller"].AsInt()));
    Request request{.key = {json["namespace"].AsString(), json["name"].AsString()},
                    .failures = json["failures"].AsInt(),
                    .tombstone = {}};
    if (const Json& tombstone = json["tombstone"]; tombstone.IsObject()) {
      request.tombstone.emplace(ViewOf(tombstone), tombstone["object"]);
      request.rewound = tombstone["rewound"].AsBool();
      request.unselected = tombstone["unselected"].AsBool();
      if (controller.needs_unselected && tombstone["unselected"].IsNull()) {
        throw Error("this host cannot tell a deleted object from an unselected one; upgrade Davit");
      }
    }
    Client client(link, setup_.facts_);
    const Result result = controller.reconcile(client, request);
    if (!result.requeue_after) return {};
    return {{"requeueAfterMs", Milliseconds(*result.requeue_after)}};
  }

 private:
  void Run(const HostLink& link, void (Plugin::*hook)(Client&)) {
    Client client(link, setup_.facts_);
    ((*plugin_).*hook)(client);
  }

  [[nodiscard]] std::shared_ptr<const View> ViewOf(const Json& tombstone) const {
    if (!tombstone.Has("watchName")) {
      return setup_.facts_.watches.at(static_cast<size_t>(tombstone["watch"].AsInt()))->view;
    }
    const Json& named = tombstone["resource"];
    Resource resource{
        named["group"].AsString(), named["version"].AsString(), named["resource"].AsString(),
        tombstone["object"]["kind"].AsString(),
        Key::Of(tombstone["object"]).ns.empty() ? Scope::kCluster : Scope::kNamespaced};
    // A tombstone can outlive the watch that was added for it.
    const AddedWatches::Spec added = setup_.facts_.added->Find(tombstone["watchName"].AsString());
    if (added && IsSameType(added->view->resource, resource)) return added->view;
    return WholeView(std::move(resource));
  }

  Setup setup_;  // Outlives the plugin, whose watches point into it.
  std::unique_ptr<Plugin> plugin_;
};

}  // namespace davit::internal
