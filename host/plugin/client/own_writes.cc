#include "host/plugin/client/own_writes.h"

namespace davit::plugin {
namespace {

using namespace std::chrono_literals;
using json::JsonView;

// The server answers the write that finishes a deletion with the object, as if it were still there.
bool IsGone(JsonView object, const cache::ObjectMeta& meta, bool deleted) {
  if (!meta.terminating) return deleted;
  const JsonView metadata = object["metadata"];
  return metadata["finalizers"].Elements().empty() &&
         metadata["deletionGracePeriodSeconds"].Int() == 0;
}

}  // namespace

void RecordOwnWrite(const std::vector<std::unique_ptr<Watch>>& watches, CallContext& caller,
                    const kube::GroupVersionResource& resource, const ResourceAttributes& access,
                    std::string_view body, JsonView reply) {
  const bool deleted = access.verb == "delete" && access.subresource.empty();
  const std::string kind = reply["kind"].String();
  const cache::ObjectMeta meta = cache::ObjectMeta::Of(reply);
  const std::string key =
      access.name.empty() ? meta.key : cache::MakeKey(access.name_space, access.name);
  // A review, such as a TokenReview, is answered but not stored.
  if (!key.empty()) {
    caller.writes.push_back(
        {resource.FullName() + "/" + key, meta.version, std::hash<std::string_view>()(body)});
  }
  for (const auto& watch : watches) {
    const cache::WatchKey& watched = watch->spec().key;
    if (watched.resource.plural != access.resource || watched.resource.group != access.group ||
        (!watched.name_space.empty() && watched.name_space != access.name_space)) {
      continue;
    }
    const auto subscription = watch->subscription();
    if (!subscription) continue;
    const bool is_object =
        access.subresource.empty() ? kind != "Status" : kind == subscription->kind();
    if (deleted && !is_object) {
      subscription->RecordDelete(cache::MakeKey(access.name_space, access.name),
                                 reply["details"]["uid"].String(), "");
    } else if (is_object && IsGone(reply, meta, deleted)) {
      subscription->RecordDelete(meta.key, meta.uid, meta.version);
    } else if (is_object && watched.resource == resource) {
      subscription->RecordWrite(reply, meta);
    } else if (!meta.version.empty() &&
               ((is_object && watched.labels.Matches(reply) && watched.fields.Matches(reply)) ||
                subscription->Get(meta.key, cache::View::kOwnWrites))) {
      // A Scale, or the object in another API version, cannot stand in for the cached object. A
      // dead watch is replaced within this time.
      subscription->AwaitVersion(meta.version, 45s, caller.cancel);
    }
  }
}

}  // namespace davit::plugin
