#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "davit/internal/view.h"
#include "davit/json.h"
#include "davit/mapping.h"
#include "davit/object.h"
#include "davit/options.h"
#include "davit/path.h"
#include "davit/resource.h"
#include "davit/times.h"

namespace davit {

class Client;

// One change of a watched object, as its handlers get it.
struct Change {
  enum class Type { kAdd, kUpdate, kDelete };

  Type type;
  Object object;              // The new state, or the last known one.
  std::optional<Object> old;  // In an update.
  bool initial = false;       // An add of what the cache already held, or first listed.
  bool resync = false;        // An update with equal sides.
  bool rewound = false;       // A delete that a restore of the cluster's storage caused.
};

namespace internal {

inline int64_t Milliseconds(Duration duration) {
  return duration.count() < 0 ? 0 : std::chrono::ceil<std::chrono::milliseconds>(duration).count();
}

struct WatchSpec {
  explicit WatchSpec(const Resource& resource)
      : manifest{{"version", resource.version}, {"resource", resource.plural}},
        view(std::make_shared<View>(View{resource})) {
    if (!resource.group.empty()) manifest.Edit("group") = resource.group;
  }

  // Throws for the result of NewWatch itself.
  [[nodiscard]] size_t Position() const {
    if (!position)
      throw BadRequest("this watch is not added; read from what Client::AddWatch returns");
    return *position;
  }

  std::optional<size_t> position;
  Json manifest;
  std::vector<Path> declared;
  std::shared_ptr<View> view;
  std::vector<std::function<void(Client&, const Change&)>> handlers;
  // Set by a handler, and passed on when the change has succeeded. Copies share it.
  std::shared_ptr<bool> wants_replay = std::make_shared<bool>();

  // The path as the manifest writes it. From now on it counts as a declared field.
  Json Declare(const Path& path) {
    declared.push_back(path);
    return Json::ArrayOf(path.keys());
  }

  void DeclareAll(const char* list, const std::vector<Path>& paths) {
    Json::Items& items = manifest.Edit(list).EditItems();
    // The host has no array indexes in paths, and would read one as a member's name.
    for (const Path& path : paths) items.push_back(Declare(path.ThroughAllItems()));
  }

  // Computes which fields the host will deliver. Call it once everything is declared.
  void Seal() {
    FieldTree& fields = view->fields;
    if (manifest.Has("fields")) {
      fields.seen = FieldTree::Seen::kInPart;
      for (const char* identity :
           {"apiVersion", "kind", "metadata.name", "metadata.namespace", "metadata.uid",
            "metadata.resourceVersion", "metadata.generation", "metadata.deletionTimestamp"}) {
        fields.Declare(identity);
      }
    }
    bool managed_fields = false;
    for (const Path& path : declared) {
      fields.Declare(path);
      managed_fields |= path.ToString().starts_with("metadata.managedFields");
    }
    FieldTree& metadata = fields.FindOrAdd("metadata");
    if (metadata.seen != FieldTree::Seen::kWhole) return;
    if (managed_fields || manifest.Has("managedFields")) {
      manifest.Edit("managedFields") = true;
    } else {
      metadata.FindOrAdd("managedFields").seen = FieldTree::Seen::kNotAtAll;
    }
  }
};

}  // namespace internal

// Names a watch in cached reads. Copies are cheap, and valid as long as the plugin.
class Watch {
 public:
  // It does not own a declared watch, whose handlers may hold copies of it.
  explicit Watch(internal::WatchSpec& spec) : spec_(std::shared_ptr<void>(), &spec) {}
  explicit Watch(std::shared_ptr<internal::WatchSpec> spec) : spec_(std::move(spec)) {}

  [[nodiscard]] const Resource& resource() const { return spec_->view->resource; }
  // For the SDK's own use.
  [[nodiscard]] internal::WatchSpec& spec() const { return *spec_; }

 private:
  std::shared_ptr<internal::WatchSpec> spec_;
};

// Configures a watch: one from Setup::AddWatch in the plugin's constructor, or one from NewWatch.
class WatchBuilder : public Watch {
 public:
  using Watch::Watch;

  // Which objects. The default is all, in all namespaces.
  WatchBuilder InNamespace(const std::string& ns) const { return Set("namespace", ns); }
  // One cache over these namespaces, which needs only a Role in each. One that fails holds back no
  // other, and reads that cover it throw NotSynced.
  WatchBuilder InNamespaces(const std::vector<std::string>& namespaces) const {
    return Set("namespaces", Json::ArrayOf(namespaces));
  }
  WatchBuilder LabelSelector(const std::string& text) const { return Set("labelSelector", text); }
  WatchBuilder FieldSelector(const std::string& text) const { return Set("fieldSelector", text); }

  // The fields that the plugin reads, beside the object's identity. Calls add up; Fields({}) is the
  // identity alone. Without a call, the whole object is cached.
  WatchBuilder Fields(const std::vector<Path>& paths) const {
    spec().DeclareAll("fields", paths);
    return *this;
  }
  // Keeps metadata.managedFields in a whole object or a whole "metadata".
  WatchBuilder KeepManagedFields() const { return Set("managedFields", true); }

  // Drops updates that change none of these fields. Calls add up. Adds, deletes, resyncs and the
  // start of a deletion always pass.
  WatchBuilder Changes(const std::vector<Path>& paths) const {
    spec().DeclareAll("changes", paths);
    return *this;
  }
  WatchBuilder GenerationChanges() const { return Changes({"metadata.generation"}); }
  WatchBuilder LabelChanges() const { return Changes({"metadata.labels"}); }

  // For Client::Lookup and Client::Count, by each string, number or boolean at `path`.
  WatchBuilder Index(const std::string& name, const Path& path) const {
    spec().manifest.Edit("indexes").Append({{"name", name}, {"path", spec().Declare(path)}});
    return *this;
  }
  // The same, by the values at any of `paths`. An object counts once for each value.
  WatchBuilder IndexAny(const std::string& name, const std::vector<Path>& paths) const {
    Json declared = Json::Array();
    for (const Path& path : paths) declared.Append(spec().Declare(path));
    spec().manifest.Edit("indexes").Append({{"name", name}, {"paths", std::move(declared)}});
    return *this;
  }
  // Redelivers every cached object at this interval, without asking the server.
  WatchBuilder Resync(Duration period) const {
    return Set("resyncMs", internal::Milliseconds(period));
  }
  // The plugin runs even while this cache cannot be filled. Reads then throw NotSynced.
  WatchBuilder Optional() const { return Set("optional", true); }

  // A change queues the keys that `mapping` gives. It is ControllerBuilder::Watches from this side.
  WatchBuilder Triggers(Controller controller, Mapping mapping) const {
    if (mapping.path_) spec().Declare(*mapping.path_);
    mapping.trigger_.Edit("controller") = controller.position;
    spec().manifest.Edit("triggers").Append(std::move(mapping.trigger_));
    return *this;
  }

  // Handlers run one at a time, oldest change first, after the cache holds the change. They run on
  // standbys too, and may read and enqueue but not write. If one throws, the change is given to all
  // of the watch's handlers again.
  WatchBuilder OnChange(std::function<void(Client&, const Change&)> handler) const {
    spec().handlers.push_back(std::move(handler));
    return Set("handler", true);
  }
  // handler(Client&, const Object& added)
  template <typename Handler>
  WatchBuilder OnAdd(Handler handler) const {
    return OnChange([handler](Client& client, const Change& change) mutable {
      if (change.type == Change::Type::kAdd) handler(client, change.object);
    });
  }
  // handler(Client&, const Object& old, const Object& updated)
  template <typename Handler>
  WatchBuilder OnUpdate(Handler handler) const {
    return OnChange([handler](Client& client, const Change& change) mutable {
      if (change.old) handler(client, *change.old, change.object);
    });
  }
  // handler(Client&, const Object& last)
  template <typename Handler>
  WatchBuilder OnDelete(Handler handler) const {
    return OnChange([handler](Client& client, const Change& change) mutable {
      if (change.type == Change::Type::kDelete) handler(client, change.object);
    });
  }

 private:
  WatchBuilder Set(const char* member, Json value) const {
    spec().manifest.Edit(member) = std::move(value);
    return *this;
  }
};

// The start of a watch for Client::AddWatch.
inline WatchBuilder NewWatch(const Resource& resource) {
  return WatchBuilder(std::make_shared<internal::WatchSpec>(resource));
}

}  // namespace davit
