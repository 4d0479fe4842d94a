#include "host/plugin/manifest/watch_spec.h"

#include <fmt/core.h>

#include <algorithm>

#include "davit/text.h"
#include "host/base/text.h"
#include "host/json/json_scanner.h"
#include "host/plugin/manifest/manifest_members.h"

namespace davit::plugin {
namespace {

constexpr std::chrono::milliseconds kShortestResync(1000);  // As in client-go.

template <typename Selector>
Selector ReadSelector(const Payload& watch, std::string_view name) {
  const auto selector = Selector::Parse(watch.Text(name));
  if (!selector) watch.Fail(name, "is a malformed " + selector.error().message);
  return *selector;
}

cache::FieldPath RequiredPath(const Payload& entry) {
  cache::FieldPath path = entry.Texts("path");
  if (path.empty()) entry.Fail("path", "is required");
  return path;
}

TriggerSpec ReadTrigger(const Payload& entry, size_t controllers, std::int64_t abi_level) {
  TriggerSpec trigger{.controller = entry.Position("controller", controllers),
                      .map = entry.Choice<Mapping>("map", {{"self", Mapping::kSelf},
                                                           {"owner", Mapping::kOwner},
                                                           {"constant", Mapping::kConstant},
                                                           {"field", Mapping::kField},
                                                           {"tombstone", Mapping::kTombstone}}),
                      .name_prefix = entry.Text("namePrefix"),
                      .owner_group = entry.Text("ownerGroup"),
                      .any_owner = entry.Flag("anyOwner"),
                      .cluster_scoped = entry.Flag("clusterScoped"),
                      .include_unselected = entry.Flag("includeUnselected")};
  if (abi_level >= 2) trigger.key_prefix = entry.Text("keyPrefix");
  if (trigger.map == Mapping::kConstant) trigger.key = entry.RequiredText("key");
  if (trigger.map == Mapping::kField) trigger.path = RequiredPath(entry);
  if (trigger.map == Mapping::kOwner) {
    trigger.owner_kind = entry.RequiredText("ownerKind");
    trigger.path = {"metadata", "ownerReferences"};
  }
  return trigger;
}

IndexSpec ReadIndex(const Payload& entry, std::int64_t abi_level) {
  if (abi_level < 2 || !entry.Has("paths"))
    return {entry.RequiredText("name"), {RequiredPath(entry)}};
  if (entry.Has("path")) entry.Fail("paths", "cannot be given with path");
  const cache::IndexPaths paths = entry.TextLists("paths");
  if (paths.empty() || std::ranges::any_of(paths, &cache::FieldPath::empty)) {
    entry.Fail("paths", "must hold paths, and none may be empty");
  }
  return {entry.RequiredText("name"), paths};
}

// As the keys of their objects sort, in which "/" follows the namespace.
bool NamespaceBefore(std::string_view a, std::string_view b) {
  const auto [left, right] = std::ranges::mismatch(a, b);
  return (left == a.end() ? '/' : *left) < (right == b.end() ? '/' : *right);
}

std::vector<std::string> ReadNamespaces(const Payload& entry) {
  if (!entry.Has("namespaces")) return {};
  if (!entry.Text("namespace").empty()) entry.Fail("namespaces", "cannot be given with namespace");
  std::vector<std::string> namespaces = entry.Texts("namespaces");
  if (namespaces.empty())
    entry.Fail("namespaces", "is empty, but a watch needs at least one namespace");
  for (const std::string& name : namespaces) {
    if (IsDnsLabel(name)) continue;
    entry.Fail("namespaces",
               fmt::format("has {}, which is no namespace's name", base::Quote(name)));
  }
  std::ranges::sort(namespaces, NamespaceBefore);
  namespaces.erase(std::unique(namespaces.begin(), namespaces.end()), namespaces.end());
  return namespaces;
}

}  // namespace

std::vector<cache::WatchKey> WatchSpec::Keys() const {
  std::vector<cache::WatchKey> keys(informers(), key);
  for (size_t i = 0; i < namespaces.size(); ++i) keys[i].name_space = namespaces[i];
  return keys;
}

std::optional<size_t> WatchSpec::InformerOf(std::string_view name_space) const {
  if (namespaces.empty()) {
    const bool held = key.name_space.empty() || name_space.empty() || key.name_space == name_space;
    return held ? std::optional<size_t>(0) : std::nullopt;
  }
  const auto found = std::ranges::lower_bound(namespaces, name_space, NamespaceBefore);
  if (found == namespaces.end() || *found != name_space) return std::nullopt;
  return found - namespaces.begin();
}

std::optional<cache::WatchKey> WatchSpec::KeyOf(std::string_view name_space) const {
  if (!InformerOf(name_space)) return std::nullopt;
  cache::WatchKey found = key;
  if (!namespaces.empty()) found.name_space = name_space;
  return found;
}

WatchSpec ReadWatch(const Payload& entry, size_t controllers, std::int64_t abi_level,
                    std::vector<std::string>& warnings) {
  WatchSpec watch{.key = {.resource = {NoWildcard(entry, "group"), entry.RequiredSegment("version"),
                                       NoWildcard(entry, "resource", true)},
                          .name_space = NoWildcard(entry, "namespace"),
                          .labels = ReadSelector<kube::LabelSelector>(entry, "labelSelector"),
                          .fields = ReadSelector<kube::FieldSelector>(entry, "fieldSelector")},
                  .resync = entry.Milliseconds("resyncMs").value_or(base::Duration()),
                  .optional = entry.Flag("optional"),
                  .handler = entry.Flag("handler")};
  if (abi_level >= 2) watch.namespaces = ReadNamespaces(entry);
  if (watch.resync > base::Duration() && watch.resync < kShortestResync) {
    watch.resync = kShortestResync;
    warnings.push_back(fmt::format("{}resyncMs is raised to the minimum of {}", entry.place(),
                                   kShortestResync.count()));
  }
  const auto declare = [&](const cache::FieldPath& path) {
    if (path.size() >= json::kMaxJsonDepth) entry.Fail("fields", "has a path that is too deep");
    watch.fields.Add(path);
  };

  if (!entry.Has("fields")) declare({});
  for (const cache::FieldPath& path : entry.TextLists("fields")) declare(path);
  if (entry.Flag("managedFields")) declare({"metadata", "managedFields"});
  if (entry.Has("changes")) {
    watch.changes = entry.TextLists("changes");
    for (const cache::FieldPath& path : *watch.changes) declare(path);
  }
  for (const Payload& index : entry.Objects("indexes")) {
    watch.indexes.push_back(ReadIndex(index, abi_level));
    for (const cache::FieldPath& path : watch.indexes.back().paths) declare(path);
  }
  RequireUniqueNames(entry, "indexes", watch.indexes);
  for (const Payload& trigger : entry.Objects("triggers")) {
    watch.triggers.push_back(ReadTrigger(trigger, controllers, abi_level));
    // These two are hints, which this host checks and then ignores.
    trigger.Flag("skipOwnCreates");
    if (trigger.Flag("skipUnalteredCreates") && !watch.changes) {
      trigger.Fail("skipUnalteredCreates", "needs the watch's changes, which say what to compare");
    }
    if (!watch.triggers.back().path.empty()) declare(watch.triggers.back().path);
  }
  return watch;
}

}  // namespace davit::plugin
