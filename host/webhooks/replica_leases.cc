#include "host/webhooks/replica_leases.h"

#include <fmt/core.h>

#include <random>

#include "davit/times.h"
#include "host/election/lease_client.h"
#include "host/json/json_writer.h"

namespace davit::webhooks {
namespace {

using json::JsonView;
using namespace std::chrono_literals;

constexpr const char* kLabel = "davit.dev/webhooks-of";
constexpr const char* kAnnotation = "davit.dev/webhooks";

cache::WatchKey WatchOf(const Settings& settings) {
  const std::string selector =
      fmt::format("{}={}", kLabel, election::LabelValueOf(settings.lease.name));
  return {election::kLeases, settings.name_space(), *kube::LabelSelector::Parse(selector)};
}

}  // namespace

ReplicaLeases::ReplicaLeases(const Settings& settings, const Cluster& cluster)
    : label_(election::LabelValueOf(settings.lease.name)),
      name_(fmt::format("{}-webhooks-{:08x}", label_, std::random_device()())),
      duration_(std::chrono::ceil<std::chrono::seconds>(settings.lease.lease_duration)),
      clock_(cluster.clock),
      leases_(cluster, WatchOf(settings), {{"metadata", "annotations"}, {"spec"}}) {}

void ReplicaLeases::Publish(const Listing& listing, const net::CallOptions& options) {
  const bool changed = published_ && (published_ != listing || leases_.Get(name_).empty());
  if (clock_.Now() < write_at_ && !(changed && leases_.synced())) return;
  auto written = leases_.Patch(name_, Body(listing), options);
  if (!written && written.error().code == 404) written = leases_.Create(Body(listing), options);
  published_ = written ? std::optional(listing) : std::nullopt;
  problem_ = written ? "" : "the Lease " + name_ + ": " + written.error().message;
  write_at_ = clock_.Now() + (written ? base::Duration(duration_) / 3 : 1s);
}

std::optional<std::vector<Listing>> ReplicaLeases::Others() {
  // After an outage, each replica gets its whole time again to renew.
  const std::map<std::string, Seen> earlier = std::exchange(seen_, {});
  if (!published_ || !leases_.synced() || !leases_.problem().empty()) return std::nullopt;
  std::vector<Listing> others;
  for (const std::string& text : leases_.List()) {
    const JsonView lease = JsonView::Trusted(text);
    const std::string name = lease["metadata"]["name"].String();
    if (name == name_) continue;
    const std::chrono::seconds duration(lease["spec"]["leaseDurationSeconds"].Int().value_or(0));
    Seen seen{lease["metadata"]["resourceVersion"].String(), clock_.Now() + duration};
    const auto known = earlier.find(name);
    if (known != earlier.end() && known->second.version == seen.version) seen = known->second;
    seen_[name] = seen;
    const std::string annotation = lease["metadata"]["annotations"][kAnnotation].String();
    const auto listing = JsonView::Parse(annotation);
    if (listing && clock_.Now() < seen.expiry) others.push_back(Listing::FromJson(*listing));
  }
  return others;
}

void ReplicaLeases::DeleteExpired(const net::CallOptions& options) {
  for (const auto& [name, seen] : seen_) {
    if (clock_.Now() < seen.expiry) continue;
    const std::string text = leases_.Get(name);
    const JsonView lease = JsonView::Trusted(text);
    if (!lease["metadata"]["resourceVersion"].IsString(seen.version)) continue;
    static_cast<void>(leases_.Delete(lease, options));  // It counts for nothing while it stays.
  }
}

void ReplicaLeases::Leave(const net::CallOptions& options) {
  const std::string lease = leases_.Get(name_);
  // If that fails, the Lease expires.
  if (!lease.empty()) static_cast<void>(leases_.Delete(JsonView::Trusted(lease), options));
}

std::string ReplicaLeases::Body(const Listing& listing) const {
  json::JsonWriter out;
  out.BeginObject().Key("metadata").BeginObject().Member("name", name_);
  out.Key("labels").BeginObject().Member(kLabel, label_).EndObject();
  out.Key("annotations").BeginObject().Member(kAnnotation, listing.ToJson()).EndObject();
  out.EndObject().Key("spec").BeginObject().Member("holderIdentity", listing.replica);
  out.Member("leaseDurationSeconds", duration_.count());
  out.Member("renewTime", FormatMicroTime(std::chrono::floor<Time::duration>(clock_.WallNow())));
  return out.EndObject().EndObject().Take();
}

}  // namespace davit::webhooks
