// Watches the resource that each ReapPolicy names, and deletes its objects once they have expired.
#include <davit/davit.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "crd.yaml.h"

namespace {

constexpr davit::ConstResource kPolicies{"examples.davit.dev", "v1", "reappolicies", "ReapPolicy",
                                         davit::Scope::kCluster};
constexpr const char* kExpires = "examples.davit.dev/expires";

// The key is the policy's name, and then the object's own key.
davit::Result Reap(davit::Client& client, const davit::Request& request) {
  const std::optional<davit::Watch> watch = client.FindWatch(request.key.ns);
  // A watch queues all its objects when it has synced, so there is nothing to retry.
  if (!watch || !client.Unsynced(*watch).empty()) return davit::Done();
  const auto object = client.Get(*watch, davit::Key::Parse(request.key.name));
  if (!object || object->terminating() || object->Annotation(kExpires).empty())
    return davit::Done();

  const std::optional<davit::Time> expires = davit::ParseTime(object->Annotation(kExpires));
  if (!expires) throw davit::Terminal(std::string(kExpires) + " is not an RFC 3339 time");
  if (const auto left = *expires - client.Now(); left.count() > 0) {
    // Look again each hour, in case the clock is set.
    return davit::RequeueAfter(std::min<davit::Time::duration>(left, std::chrono::hours(1)));
  }
  // The precondition saves an object whose time was extended a moment ago.
  if (client.Delete(*object, {.resource_version = object->resource_version()})) {
    client.LogInfo("deleted an expired object");
  }
  return davit::Done();
}

class Reaper : public davit::Plugin {
 public:
  struct Settings {
    std::vector<std::string> groups = {"example.com"};

    void Declare(davit::Schema& schema) {
      schema.Add("groups", groups,
                 R"(The API groups that a policy may name; "" is the core group.)");
    }
  };

  Reaper(davit::Setup& setup, const Settings& settings)
      : objects_(setup.AddController("objects", Reap)) {
    setup.AddCrd(kCrd);
    // A handler runs on standbys too, so their caches are warm when they take over.
    setup.AddWatch(kPolicies).Fields({"spec"}).OnChange(
        [this](davit::Client& client, const davit::Change& change) { Follow(client, change); });
    for (const std::string& group : settings.groups) {
      setup.Allow(davit::AllResourcesOf(group), {"list", "watch", "delete"});
    }
  }

 private:
  void Follow(const davit::Client& client, const davit::Change& change) const {
    const std::string& policy = change.object.name();
    if (change.type == davit::Change::Type::kDelete) {
      client.RemoveWatch(policy);
      return;
    }
    const davit::Json& spec = change.object["spec"].json();
    const davit::Resource resource{spec["group"].AsString(), spec["version"].AsString(),
                                   spec["resource"].AsString(), /*kind=*/""};
    try {
      client.AddWatch(policy, davit::NewWatch(resource)
                                  .Fields({davit::AnnotationPath(kExpires)})
                                  .Triggers(objects_, davit::ToSelf().WithPrefix(policy + "/")));
    } catch (const davit::Error& error) {
      client.RemoveWatch(policy);  // Its earlier resource must not be reaped any longer.
      client.LogError("cannot follow a policy", {{"policy", policy}, {"error", error.what()}});
    }
  }

  davit::Controller objects_;
};

}  // namespace

DAVIT_PLUGIN(Reaper, "reaper", "0.1.0", "Deletes expired objects of the kinds that policies name.");
