#include "sdk/testkit/memory_cluster.h"

#include <utility>

#include "davit/times.h"
#include "sdk/testkit/memory_apply.h"

namespace davit::testing {
namespace {

void CheckPreconditions(const Json& stored, const Json& wanted) {
  for (const char* member : {"uid", "resourceVersion"}) {
    if (wanted.Has(member) && wanted[member] != stored["metadata"][member]) {
      throw Conflict(Key::Of(stored).ToString() + " has been modified: its " + member + " differs");
    }
  }
}

// The part of an object whose change raises its generation.
Json Content(Json object) {
  object.Erase("metadata");
  object.Erase("status");
  return object;
}

bool IsTerminating(const Json& object) { return object["metadata"].Has("deletionTimestamp"); }

bool HasFinalizers(const Json& object) { return !object["metadata"]["finalizers"].empty(); }

void RefuseNewFinalizers(const Json& before, const Json& after) {
  for (const Json& finalizer : after["metadata"]["finalizers"].items()) {
    if (!before["metadata"]["finalizers"].Contains(finalizer)) {
      throw Invalid("no finalizer can be added to an object that is being deleted");
    }
  }
}

}  // namespace

Json MemoryCluster::Find(const std::string& resource, const Key& key) const {
  const auto objects = objects_.find(resource);
  if (objects == objects_.end() || !objects->second.contains(key)) return {};
  return objects->second.at(key);
}

Json MemoryCluster::Get(const std::string& resource, const Key& key) const {
  Json object = Find(resource, key);
  if (object.IsNull()) throw NotFound(resource + " \"" + key.name + "\" not found");
  return object;
}

std::vector<Json> MemoryCluster::List(const std::string& resource) const {
  std::vector<Json> list;
  if (!objects_.contains(resource)) return list;
  for (const auto& [key, object] : objects_.at(resource)) list.push_back(object);
  return list;
}

Json MemoryCluster::Create(const std::string& resource, Json object) {
  resources_.Admit(resource, object);
  Json& metadata = object.Edit("metadata");
  if (!metadata.Has("name")) {
    if (!metadata.Has("generateName")) throw Invalid("a name or generateName is required");
    metadata.Edit("name") = metadata["generateName"].AsString() + version();
  }
  if (const Key key = Key::Of(object); !Find(resource, key).IsNull()) {
    throw AlreadyExists(resource + " \"" + key.name + "\" already exists");
  }
  metadata =
      Json{{"uid", "uid-" + version()}, {"generation", 1}, {"creationTimestamp", Timestamp()}}
          .Merge(metadata);
  return Commit(resource, {}, std::move(object), false);
}

Json MemoryCluster::Replace(const std::string& resource, Json object) {
  const Json before = Get(resource, Key::Of(object));
  if (before["metadata"].Has("managedFields")) {
    const Json fields = ManagedFieldsAfterUpdate(before, object);
    object.Edit("metadata").Merge({{"managedFields", fields}});
  }
  return Store(resource, std::move(object));
}

Json MemoryCluster::Apply(const std::string& resource, const Json& applied,
                          const std::string& manager) {
  const Json stored = Find(resource, Key::Of(applied));
  Json object = MergeApplied(stored, applied, manager);
  return stored.IsNull() ? Create(resource, std::move(object)) : Store(resource, std::move(object));
}

Json MemoryCluster::Store(const std::string& resource, Json object) {
  Json before = Get(resource, Key::Of(object));
  const Json& stored = before["metadata"];
  CheckPreconditions(before, object["metadata"]);
  resources_.Admit(resource, object);
  if (IsTerminating(before)) RefuseNewFinalizers(before, object);
  const bool new_content = Content(before) != Content(object);
  object.Edit("metadata")
      .Merge({{"uid", stored["uid"]},
              {"resourceVersion", stored["resourceVersion"]},
              {"creationTimestamp", stored["creationTimestamp"]},
              {"deletionTimestamp", stored["deletionTimestamp"]},
              {"generation", stored["generation"].AsInt() + (new_content ? 1 : 0)}});
  if (object == before) return before;
  if (IsTerminating(before) && !HasFinalizers(object)) {
    // The server deletes instead of storing, so the last state still shows the finalizer.
    Commit(resource, before, before, true);
    return object;
  }
  return Commit(resource, before, std::move(object), false);
}

Json MemoryCluster::Delete(const std::string& resource, const Key& key, const Json& preconditions) {
  Json before = Get(resource, key);
  CheckPreconditions(before, preconditions);
  if (!HasFinalizers(before)) return Commit(resource, before, before, true);
  if (IsTerminating(before)) return before;
  Json after = before;
  after.Set("metadata.deletionTimestamp", Timestamp());
  after.Set("metadata.generation", before.At("metadata.generation").AsInt() + 1);
  return Commit(resource, before, std::move(after), false);
}

std::vector<ClusterChange> MemoryCluster::TakeChanges() { return std::exchange(changes_, {}); }

std::string MemoryCluster::Timestamp() const {
  return FormatTime(std::chrono::floor<Time::duration>(clock_->WallNow()));
}

Json MemoryCluster::Commit(const std::string& resource, const Json& before, Json after,
                           bool deleted) {
  ++version_;
  after.Set("metadata.resourceVersion", version());
  if (deleted) {
    objects_[resource].erase(Key::Of(after));
  } else {
    objects_[resource][Key::Of(after)] = after;
  }
  changes_.push_back({resource, before, after, deleted});
  return after;
}

}  // namespace davit::testing
