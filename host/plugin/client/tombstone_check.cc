#include "host/plugin/client/tombstone_check.h"

#include <algorithm>

#include "host/kube/api_error.h"

namespace davit::plugin {

bool StillExists(Gate& gate, const CallContext& caller, const Tombstone& tombstone,
                 const std::string& version) {
  const auto [name_space, name] = cache::SplitKey(tombstone.key);
  kube::Target target({tombstone.resource.group, version, tombstone.resource.plural}, name_space);
  target.Query("fieldSelector", kube::FieldSelector::ForName(name).ToString());
  const net::Response response = gate.CallApi(
      caller,
      {.target = target.str(),
       .headers = {{"Accept",
                    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/"
                    "json"}}});
  if (response.status == 404) return false;  // The whole resource is gone.
  const auto list = json::JsonView::Parse(response.body);
  if (!response.ok() || !list || !(*list)["items"].exists()) {
    throw base::StatusError(base::ErrorKind::kNetwork, kube::ErrorFromResponse(response).message);
  }
  for (const json::JsonView item : (*list)["items"].Elements()) {
    const cache::ObjectMeta meta = cache::ObjectMeta::Of(item);
    if (meta.key == tombstone.key && meta.uid == tombstone.uid) return true;
  }
  return false;
}

bool IncludesUnselected(const Manifest& manifest, size_t controller, const Tombstone& tombstone) {
  if (!tombstone.watch_name.empty()) return tombstone.include_unselected;
  return std::ranges::any_of(manifest.watches, [&](const WatchSpec& watch) {
    return watch.key.resource.FullName() == tombstone.resource.FullName() &&
           std::ranges::any_of(watch.triggers, [&](const TriggerSpec& trigger) {
             return trigger.controller == controller && trigger.include_unselected;
           });
  });
}

}  // namespace davit::plugin
