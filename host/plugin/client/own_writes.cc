#include "host/plugin/client/own_writes.h"

namespace davit::plugin {
namespace {

using namespace std::chrono_literals;
using json::JsonView;

// The server answers the write that finishes a deletion with the object, as if it were still there.
bool IsGone(JsonView object, const cache::Identity& identity, bool deleted) {
  if (!identity.terminating) return deleted;
  const JsonView metadata = object["metadata"];
  return metadata["finalizers"].Elements().empty() &&
         metadata["deletionGracePeriodSeconds"].Int() == 0;
}

}  // namespace

void OwnWrites::Record(Caller& caller, const kube::Resource& resource, const Access& access,
                       std::string_view body, JsonView reply) const {
  const bool deleted = access.verb == "delete" && access.subresource.empty();
  const std::string kind = reply["kind"].String();
  const cache::Identity identity = cache::Identity::Of(reply);
  const std::string key =
      access.name.empty() ? identity.key : cache::MakeKey(access.name_space, access.name);
  // A review, such as a TokenReview, is answered but not stored.
  if (!key.empty()) {
    caller.writes.push_back(
        {resource.FullName() + "/" + key, identity.version, std::hash<std::string_view>()(body)});
  }
  for (const auto& watch : watches_) {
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
    } else if (is_object && IsGone(reply, identity, deleted)) {
      subscription->RecordDelete(identity.key, identity.uid, identity.version);
    } else if (is_object && watched.resource == resource) {
      subscription->RecordWrite(reply, identity);
    } else if (!identity.version.empty() &&
               ((is_object && watched.labels.Matches(reply) && watched.fields.Matches(reply)) ||
                subscription->Get(identity.key, cache::View::kOwnWrites))) {
      AwaitVersion(caller, *subscription, identity.version);
    }
  }
}

// A Scale, or the object in another version, cannot stand in for the cached object.
void OwnWrites::AwaitVersion(const Caller& caller, const cache::Subscription& subscription,
                             const std::string& version) const {
  const base::TimePoint deadline = clock_.Now() + 45s;  // A dead watch is replaced sooner.
  while (!subscription.HasReached(version) && clock_.Now() < deadline &&
         clock_.SleepFor(5ms, caller.cancel)) {
  }
}

}  // namespace davit::plugin
