#include "host/plugin/manifest/manifest_members.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "host/base/text.h"

namespace davit::plugin {
namespace {

constexpr size_t kMaxWarnings = 100;

// The members of one kind of object, and the shapes of those that hold objects.
struct Shape {
  std::vector<std::string> members;
  std::vector<std::string> level_two_members;
  std::vector<std::pair<std::string_view, const Shape*>> lists;
  std::vector<std::pair<std::string_view, const Shape*>> level_two_objects;
};

const Shape& WatchShape() {
  static const Shape index{.members = {"name", "path"}, .level_two_members = {"paths"}};
  static const Shape trigger{
      {"controller", "map", "namePrefix", "ownerGroup", "ownerKind", "anyOwner", "clusterScoped",
       "key", "path", "includeUnselected", "skipOwnCreates", "skipUnalteredCreates"},
      {"keyPrefix"}};
  static const Shape watch{
      {"group", "version", "resource", "namespace", "labelSelector", "fieldSelector", "fields",
       "managedFields", "changes", "indexes", "resyncMs", "optional", "handler", "triggers"},
      {"namespaces"},
      {{"indexes", &index}, {"triggers", &trigger}}};
  return watch;
}

const Shape& ManifestShape() {
  static const Shape backoff{.members = {"baseMs", "maxMs"}};
  static const Shape controller{{"name", "keys"}, {"backoff"}, {}, {{"backoff", &backoff}}};
  static const Shape permission{
      {"group", "resource", "subresource", "namespace", "names", "verbs"}};
  static const Shape metric{{"name", "type", "help", "labels", "buckets"}};
  static const Shape task{.members = {"name", "everyReplica"}};
  static const Shape readiness{.members = {"periodMs"}};
  static const Shape condition{.members = {"name", "expression"}};
  static const Shape webhook{
      .members = {"type", "name", "group", "version", "resource", "subresource", "operations",
                  "namespaceSelector", "objectSelector", "matchConditions", "failurePolicy",
                  "timeoutSeconds", "reinvocationPolicy", "systemNamespaces", "fields"},
      .lists = {{"matchConditions", &condition}}};
  static const Shape manifest{{"name", "version", "description", "configSchema", "controllers",
                               "watches", "permissions", "events", "metrics", "http", "abiLevel"},
                              {"tasks", "readiness", "crds", "webhooks", "shardable"},
                              {{"controllers", &controller},
                               {"watches", &WatchShape()},
                               {"permissions", &permission},
                               {"metrics", &metric},
                               {"tasks", &task},
                               {"webhooks", &webhook}},
                              {{"readiness", &readiness}}};
  return manifest;
}

bool Has(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

std::string Advice(std::string_view wrong, const std::vector<std::string>& known) {
  // Kubernetes field names that differ too much from ours for base::Suggest to match them.
  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> kSynonyms = {
      {{"resourceNames", "names"},
       {"resource_names", "names"},
       {"apiGroup", "group"},
       {"apiGroups", "group"},
       {"apiVersion", "version"},
       {"selector", "labelSelector"},
       {"labels", "labelSelector"},
       {"resyncPeriod", "resyncMs"}}};
  for (const auto& [theirs, ours] : kSynonyms) {
    if (wrong == theirs && Has(known, ours)) return fmt::format("did you mean \"{}\"?", ours);
  }
  return base::Suggest(wrong, known);
}

struct Findings {
  bool level_two = false;
  std::vector<std::string> warnings;
  size_t count = 0;
};

void Search(const Payload& object, const Shape& shape, Findings& findings) {
  std::vector<std::string> names = shape.members;
  if (findings.level_two) std::ranges::copy(shape.level_two_members, std::back_inserter(names));
  std::set<std::string> seen;
  for (const json::JsonMember& member : object.members()) {
    const std::string name = member.name.String();
    const bool known = Has(names, name);
    if ((known && seen.insert(name).second) || ++findings.count > kMaxWarnings) continue;
    const std::string advice =
        Has(shape.level_two_members, name) ? R"(it needs "abiLevel": 2)" : Advice(name, names);
    if (findings.level_two) {
      object.Fail(base::Printable(name), known ? "is repeated" : "is unknown; " + advice);
    }
    const std::string path = base::Quote(object.place() + name);
    findings.warnings.push_back(
        known ? fmt::format("the member {} is repeated, and only the first counts", path)
              : fmt::format("the unknown member {} is ignored; {}", path, advice));
  }
  for (const auto& [list, element] : shape.lists) {
    if (!Has(names, list)) continue;
    for (const Payload& entry : object.Objects(list)) Search(entry, *element, findings);
  }
  for (const auto& [name, inner] : shape.level_two_objects) {
    if (findings.level_two && object.Has(name)) Search(object.Object(name), *inner, findings);
  }
}

}  // namespace

std::vector<std::string> CheckManifestMembers(const Payload& manifest, std::int64_t abi_level) {
  Findings findings{.level_two = abi_level >= 2};
  Search(manifest, ManifestShape(), findings);
  if (findings.count > kMaxWarnings) {
    findings.warnings.push_back(
        fmt::format("{} more members are ignored", findings.count - kMaxWarnings));
  }
  return std::move(findings.warnings);
}

void CheckAddedWatchMembers(const Payload& request) {
  Shape shape = WatchShape();
  shape.members.emplace_back("name");
  Findings findings{.level_two = true};
  Search(request, shape, findings);
}

void RequireAtMost(const Payload& parent, std::string_view list, size_t size, size_t most) {
  if (size > most) parent.Fail(list, fmt::format("has more than {} entries", most));
}

std::string NoWildcard(const Payload& entry, std::string_view name, bool required) {
  std::string text = required ? entry.RequiredSegment(name) : entry.Segment(name);
  if (text.find('*') != std::string::npos) entry.Fail(name, "may not be a wildcard");
  return text;
}

}  // namespace davit::plugin
