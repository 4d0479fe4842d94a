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

int64_t Milliseconds(Duration duration);

struct WatchSpec {
  explicit WatchSpec(const Resource& resource);

  // Throws for the result of NewWatch itself.
  [[nodiscard]] size_t Position() const;

  std::optional<size_t> position;
  Json manifest;
  std::vector<Path> declared;
  std::shared_ptr<View> view;
  std::vector<std::function<void(Client&, const Change&)>> handlers;
  // Set by a handler, and passed on when the change has succeeded. Copies share it.
  std::shared_ptr<bool> wants_replay = std::make_shared<bool>();

  // The path as the manifest writes it. From now on it counts as a declared field.
  Json Declare(const Path& path);

  void DeclareAll(const char* list, const std::vector<Path>& paths);

  // Throws unless what is declared so far has the fields of `kind`.
  void Require(const KindInfo& kind) const;

  // Limits it to the fields of `kind`.
  void DeclareFieldsOf(const KindInfo& kind);

  // Computes which fields the host will deliver. Call it once everything is declared.
  void Seal();
};

}  // namespace internal

// Names a watch in cached reads. Copies are cheap, and valid as long as the plugin.
class Watch {
 public:
  // It does not own a declared watch, whose handlers may hold copies of it.
  explicit Watch(internal::WatchSpec& spec);
  explicit Watch(std::shared_ptr<internal::WatchSpec> spec);

  [[nodiscard]] const Resource& resource() const { return spec_->view->resource; }
  // For the SDK's own use.
  [[nodiscard]] internal::WatchSpec& spec() const { return *spec_; }

 private:
  std::shared_ptr<internal::WatchSpec> spec_;
};

// A watch whose objects are read as the generated type `T`.
template <GeneratedKind T>
class TypedWatch : public Watch {
 public:
  // From Setup::AddWatch<T>, or any other watch that declares the type's fields.
  TypedWatch(const Watch& watch) : Watch(watch) { spec().Require(internal::KindInfo::Of<T>()); }
};

// Configures a watch: one from Setup::AddWatch in the plugin's constructor, or one from NewWatch.
class WatchBuilder : public Watch {
 public:
  using Watch::Watch;

  // Which objects. The default is all, in all namespaces.
  WatchBuilder InNamespace(const std::string& ns) const;
  // One cache over these namespaces, which needs only a Role in each. One that fails holds back no
  // other, and reads that cover it throw NotSynced.
  WatchBuilder InNamespaces(const std::vector<std::string>& namespaces) const;
  WatchBuilder LabelSelector(const std::string& text) const;
  WatchBuilder FieldSelector(const std::string& text) const;

  // The fields that the plugin reads, beside the object's identity. Calls add up; Fields({}) is the
  // identity alone. Without a call, the whole object is cached.
  WatchBuilder Fields(const std::vector<Path>& paths) const;
  // Keeps metadata.managedFields in a whole object or a whole "metadata".
  WatchBuilder KeepManagedFields() const;

  // Drops updates that change none of these fields. Calls add up. Adds, deletes, resyncs and the
  // start of a deletion always pass.
  WatchBuilder Changes(const std::vector<Path>& paths) const;
  WatchBuilder GenerationChanges() const;
  WatchBuilder LabelChanges() const;

  // For Client::Lookup and Client::Count, by each string, number or boolean at `path`.
  WatchBuilder Index(const std::string& name, const Path& path) const;
  // The same, by the values at any of `paths`. An object counts once for each value.
  WatchBuilder IndexAny(const std::string& name, const std::vector<Path>& paths) const;
  // Redelivers every cached object at this interval, without asking the server.
  WatchBuilder Resync(Duration period) const;
  // The plugin runs even while this cache cannot be filled. Reads then throw NotSynced.
  WatchBuilder Optional() const;

  // A change queues the keys that `mapping` gives. It is ControllerBuilder::Watches from this side.
  WatchBuilder Triggers(Controller controller, Mapping mapping) const;

  // Handlers run one at a time, oldest change first, after the cache holds the change. They run on
  // standbys too, and may read and enqueue but not write. If one throws, the change is given to all
  // of the watch's handlers again.
  WatchBuilder OnChange(std::function<void(Client&, const Change&)> handler) const;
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
  WatchBuilder Set(const char* member, Json value) const;
};

// The start of a watch for Client::AddWatch.
WatchBuilder NewWatch(const Resource& resource);
template <GeneratedKind T>
WatchBuilder NewWatch() {
  WatchBuilder watch = NewWatch(T::kResource);
  watch.spec().DeclareFieldsOf(internal::KindInfo::Of<T>());
  return watch;
}

}  // namespace davit

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/watch.h"
#endif
