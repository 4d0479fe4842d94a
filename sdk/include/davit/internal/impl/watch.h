#pragma once

#include "davit/internal/inline.h"
#include "davit/watch.h"

namespace davit {

namespace internal {

DAVIT_INLINE int64_t Milliseconds(Duration duration) {
  return duration.count() < 0 ? 0 : std::chrono::ceil<std::chrono::milliseconds>(duration).count();
}

DAVIT_INLINE WatchSpec::WatchSpec(const Resource& resource)
    : manifest{{"version", resource.version}, {"resource", resource.plural}},
      view(std::make_shared<View>(View{resource})) {
  if (!resource.group.empty()) manifest.Edit("group") = resource.group;
}

DAVIT_INLINE size_t WatchSpec::Position() const {
  if (!position)
    throw BadRequest("this watch is not added; read from what Client::AddWatch returns");
  return *position;
}

DAVIT_INLINE Json WatchSpec::Declare(const Path& path) {
  declared.push_back(path);
  return Json::ArrayOf(path.keys());
}

DAVIT_INLINE void WatchSpec::DeclareAll(const char* list, const std::vector<Path>& paths) {
  Json::Items& items = manifest.Edit(list).EditItems();
  // The host has no array indexes in paths, and would read one as a member's name.
  for (const Path& path : paths) items.push_back(Declare(path.ThroughAllItems()));
}

DAVIT_INLINE void WatchSpec::Require(const KindInfo& kind) const {
  View declared_view{view->resource};
  if (manifest.Has("fields")) declared_view.fields = IdentityFields();
  for (const Path& path : declared) declared_view.fields.Declare(path);
  kind.RequireIn(declared_view);
}

DAVIT_INLINE void WatchSpec::DeclareFieldsOf(const KindInfo& kind) {
  if (kind.fields()) DeclareAll("fields", *kind.fields());
}

DAVIT_INLINE void WatchSpec::Seal() {
  FieldTree& fields = view->fields;
  if (manifest.Has("fields")) fields = IdentityFields();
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

}  // namespace internal

DAVIT_INLINE Watch::Watch(internal::WatchSpec& spec) : spec_(std::shared_ptr<void>(), &spec) {}

DAVIT_INLINE Watch::Watch(std::shared_ptr<internal::WatchSpec> spec) : spec_(std::move(spec)) {}

DAVIT_INLINE WatchBuilder WatchBuilder::InNamespace(const std::string& ns) const {
  return Set("namespace", ns);
}

DAVIT_INLINE WatchBuilder
WatchBuilder::InNamespaces(const std::vector<std::string>& namespaces) const {
  return Set("namespaces", Json::ArrayOf(namespaces));
}

DAVIT_INLINE WatchBuilder WatchBuilder::LabelSelector(const std::string& text) const {
  return Set("labelSelector", text);
}

DAVIT_INLINE WatchBuilder WatchBuilder::FieldSelector(const std::string& text) const {
  return Set("fieldSelector", text);
}

DAVIT_INLINE WatchBuilder WatchBuilder::Fields(const std::vector<Path>& paths) const {
  spec().DeclareAll("fields", paths);
  return *this;
}

DAVIT_INLINE WatchBuilder WatchBuilder::KeepManagedFields() const {
  return Set("managedFields", true);
}

DAVIT_INLINE WatchBuilder WatchBuilder::Changes(const std::vector<Path>& paths) const {
  spec().DeclareAll("changes", paths);
  return *this;
}

DAVIT_INLINE WatchBuilder WatchBuilder::GenerationChanges() const {
  return Changes({"metadata.generation"});
}

DAVIT_INLINE WatchBuilder WatchBuilder::LabelChanges() const {
  return Changes({"metadata.labels"});
}

DAVIT_INLINE WatchBuilder WatchBuilder::Index(const std::string& name, const Path& path) const {
  spec().manifest.Edit("indexes").Append({{"name", name}, {"path", spec().Declare(path)}});
  return *this;
}

DAVIT_INLINE WatchBuilder WatchBuilder::IndexAny(const std::string& name,
                                                 const std::vector<Path>& paths) const {
  Json declared = Json::Array();
  for (const Path& path : paths) declared.Append(spec().Declare(path));
  spec().manifest.Edit("indexes").Append({{"name", name}, {"paths", std::move(declared)}});
  return *this;
}

DAVIT_INLINE WatchBuilder WatchBuilder::Resync(Duration period) const {
  return Set("resyncMs", internal::Milliseconds(period));
}

DAVIT_INLINE WatchBuilder WatchBuilder::Optional() const { return Set("optional", true); }

DAVIT_INLINE WatchBuilder WatchBuilder::Triggers(Controller controller, Mapping mapping) const {
  if (mapping.path_) spec().Declare(*mapping.path_);
  mapping.trigger_.Edit("controller") = controller.position;
  spec().manifest.Edit("triggers").Append(std::move(mapping.trigger_));
  return *this;
}

DAVIT_INLINE WatchBuilder
WatchBuilder::OnChange(std::function<void(Client&, const Change&)> handler) const {
  spec().handlers.push_back(std::move(handler));
  return Set("handler", true);
}

DAVIT_INLINE WatchBuilder WatchBuilder::Set(const char* member, Json value) const {
  spec().manifest.Edit(member) = std::move(value);
  return *this;
}

DAVIT_INLINE WatchBuilder NewWatch(const Resource& resource) {
  return WatchBuilder(std::make_shared<internal::WatchSpec>(resource));
}

}  // namespace davit
