#include "host/plugin/manifest/manifest_members.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "host/base/text.h"

namespace davit::plugin {
namespace {

constexpr size_t kMaxWarnings = 100;

// The members of one kind of object, and those of them that are lists of objects.
struct Shape {
  std::vector<std::string> members;
  std::vector<std::pair<std::string_view, const Shape*>> lists;
};

const Shape& ManifestShape() {
  static const Shape controller{{"name", "keys"}};
  static const Shape index{{"name", "path"}};
  static const Shape trigger{{"controller", "map", "namePrefix", "ownerGroup", "ownerKind",
                              "anyOwner", "clusterScoped", "key", "path", "includeUnselected",
                              "skipOwnCreates", "skipUnalteredCreates"}};
  static const Shape watch{
      {"group", "version", "resource", "namespace", "labelSelector", "fieldSelector", "fields",
       "managedFields", "changes", "indexes", "resyncMs", "optional", "handler", "triggers"},
      {{"indexes", &index}, {"triggers", &trigger}}};
  static const Shape permission{
      {"group", "resource", "subresource", "namespace", "names", "verbs"}};
  static const Shape metric{{"name", "type", "help", "labels", "buckets"}};
  static const Shape manifest{{"name", "version", "description", "configSchema", "controllers",
                               "watches", "permissions", "events", "metrics", "http"},
                              {{"controllers", &controller},
                               {"watches", &watch},
                               {"permissions", &permission},
                               {"metrics", &metric}}};
  return manifest;
}

bool Has(const Shape& shape, std::string_view name) {
  return std::ranges::find(shape.members, name) != shape.members.end();
}

std::string Advice(std::string_view wrong, const Shape& shape) {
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
    if (wrong == theirs && Has(shape, ours)) return fmt::format("did you mean \"{}\"?", ours);
  }
  return base::Suggest(wrong, shape.members);
}

struct Findings {
  std::vector<std::string> warnings;
  size_t count = 0;
};

void Search(const Payload& object, const Shape& shape, Findings& findings) {
  std::set<std::string> seen;
  for (const json::JsonMember& member : object.members()) {
    const std::string name = member.name.String();
    const bool known = Has(shape, name);
    if ((known && seen.insert(name).second) || ++findings.count > kMaxWarnings) continue;
    const std::string path = base::Quote(object.place() + name);
    findings.warnings.push_back(
        known ? fmt::format("the member {} is repeated, and only the first counts", path)
              : fmt::format("the unknown member {} is ignored; {}", path, Advice(name, shape)));
  }
  for (const auto& [list, element] : shape.lists) {
    for (const Payload& entry : object.Objects(list)) Search(entry, *element, findings);
  }
}

}  // namespace

std::vector<std::string> IgnoredMembers(const Payload& manifest) {
  Findings findings;
  Search(manifest, ManifestShape(), findings);
  if (findings.count > kMaxWarnings) {
    findings.warnings.push_back(
        fmt::format("{} more members are ignored", findings.count - kMaxWarnings));
  }
  return std::move(findings.warnings);
}

}  // namespace davit::plugin
