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

// Those that can hold what was written.
Subscriptions SubscriptionsOf(const WatchTable& table, const ResourceAttributes& access) {
  Subscriptions found;
  const auto watches = table.all();
  for (const auto& watch : *watches) {
    const kube::GroupVersionResource& watched = watch->spec().key.resource;
    if (watched.plural != access.resource || watched.group != access.group) continue;
    if (auto subscription = watch->subscription(access.name_space)) {
      found.push_back(std::move(subscription));
    }
  }
  return found;
}

}  // namespace

void RecordOwnWrite(const WatchTable& watches, CallContext& caller,
                    const kube::GroupVersionResource& resource, const ResourceAttributes& access,
                    std::string_view body, JsonView reply) {
  const bool deleted = access.verb == "delete" && access.subresource.empty();
  const std::string kind = reply["kind"].String();
  const cache::ObjectMeta meta = cache::ObjectMeta::Of(reply);
  const std::string key =
      access.name.empty() ? meta.key : cache::MakeKey(access.name_space, access.name);
  // A review, such as a TokenReview, is answered but not stored.
  if (!key.empty() && caller.hook == DAVIT_HOOK_RECONCILE) {
    caller.writes.push_back(
        {resource.FullName() + "/" + key, meta.version, std::hash<std::string_view>()(body)});
  }
  for (const auto& subscription : SubscriptionsOf(watches, access)) {
    const cache::WatchKey& watched = subscription->key();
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

void RecordDeletedCollection(const WatchTable& watches, const ResourceAttributes& access,
                             const Payload& request, JsonView reply) {
  // The items are from before the delete, so they do not show whether they have stayed,
  // terminating.
  const std::string policy = request.Text("propagationPolicy");
  const bool graceful = access.group.empty() && access.resource == "pods";
  if (graceful || policy == "Foreground" || policy == "Orphan") return;
  const Subscriptions subscriptions = SubscriptionsOf(watches, access);
  for (const JsonView item : reply["items"].Elements()) {
    if (!item["metadata"]["finalizers"].Elements().empty()) continue;
    const cache::ObjectMeta meta = cache::ObjectMeta::Of(item);
    for (const auto& subscription : subscriptions)
      subscription->RecordDelete(meta.key, meta.uid, "");
  }
}

}  // namespace davit::plugin
