#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "davit/retry.h"
#include "davit/setup.h"
#include "davit/status.h"
#include "plugins/nodeca-daemon/conditions.h"
#include "plugins/nodeca-daemon/settings.h"

namespace nodeca {

// Writes conditions on an object that other controllers write too, and that may not exist.
class StatusReporter {
 public:
  StatusReporter(davit::Setup& setup, const StatusResource& target)
      : resource_{target.group, target.version, target.resource, "",
                  target.ns.empty() ? davit::Scope::kCluster : davit::Scope::kNamespaced},
        key_(target.ns, target.name),
        watch_(setup.AddWatch(resource_)
                   .InNamespace(target.ns)
                   .FieldSelector("metadata.name=" + target.name)
                   .Fields({"status.storage", "status.storageManaged"})
                   .Changes({"status.conditions"})
                   .Optional()) {
    setup.Allow(resource_, {"get"}, {.ns = key_.ns, .names = {key_.name}});
    setup.Allow(resource_, {"patch"},
                {.ns = key_.ns, .names = {key_.name}, .subresource = "status"});
  }

  const davit::Watch& watch() const { return watch_; }

  bool IsDegraded(const davit::Client& client) const {
    const std::optional<davit::Object> object = Cached(client);
    return object && davit::FindCondition(object->At("status.conditions").json(),
                                          kDegraded)["status"] == "True";
  }

  void Report(const davit::Client& client, const std::vector<davit::Condition>& conditions) const {
    std::optional<davit::Object> object = Cached(client);
    davit::RetryOnConflict([&] {
      if (!object) return;
      try {
        Write(client, *object, conditions);
      } catch (const davit::Conflict&) {
        object = client.GetLive(resource_, key_);
        throw;
      } catch (const davit::NotFound&) {
        if (!client.GetLive(resource_, key_)) return;
        throw davit::Error(resource_.plural + " has no status subresource to report on");
      }
    });
  }

 private:
  // If the object or its CRD is missing, its creation triggers another reconcile.
  std::optional<davit::Object> Cached(const davit::Client& client) const {
    try {
      return client.Get(watch_, key_);
    } catch (const davit::NotSynced&) {
      return std::nullopt;
    }
  }

  void Write(const davit::Client& client, const davit::Object& object,
             const std::vector<davit::Condition>& conditions) const {
    // OpenShift's CRD requires these two status fields, though another controller owns their
    // values.
    davit::Json required;
    if (resource_.group == kOperatorGroup) {
      if (object.At("status.storage").IsNull()) required.Edit("storage") = davit::Json::Object();
      if (object.At("status.storageManaged").IsNull()) required.Edit("storageManaged") = false;
    }
    davit::SetStatus(client, object, std::move(required), conditions);
  }

  const davit::Resource resource_;
  const davit::Key key_;
  const davit::Watch watch_;
};

}  // namespace nodeca
