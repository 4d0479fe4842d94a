#include "host/election/lease.h"

#include <algorithm>

#include "davit/times.h"
#include "host/json/json_writer.h"

namespace davit::election {
namespace {

void CopyMembers(json::JsonWriter& out, json::JsonView object,
                 std::initializer_list<std::string_view> except) {
  for (const json::JsonMember& member : object.Members()) {
    const std::string name = member.name.String();
    if (std::ranges::find(except, name) == except.end()) out.Member(name, member.value);
  }
}

std::int64_t Int32(json::JsonView value) {
  return std::clamp<std::int64_t>(value.Int().value_or(0), 0, INT32_MAX);
}

std::string NowText(const base::Clock& clock) {
  return FormatMicroTime(std::chrono::floor<Time::duration>(clock.WallNow()));
}

void WriteMap(json::JsonWriter& out, std::string_view name, const Annotations& entries) {
  out.Key(name).BeginObject();
  for (const auto& [key, value] : entries) out.Member(key, value);
  out.EndObject();
}

void WriteSpec(json::JsonWriter& out, const LeaseRecord& record, json::JsonView old_spec) {
  out.Key("spec").BeginObject();
  out.Member("holderIdentity", record.holder);
  out.Member("leaseDurationSeconds", record.duration.count());
  out.Member("acquireTime", record.acquire_time).Member("renewTime", record.renew_time);
  out.Member("leaseTransitions", std::min<std::int64_t>(record.transitions, INT32_MAX));
  CopyMembers(
      out, old_spec,
      {"holderIdentity", "leaseDurationSeconds", "acquireTime", "renewTime", "leaseTransitions"});
  out.EndObject();
}

}  // namespace

LeaseRecord ClaimedRecord(const LeaseRecord* last, const std::string& holder,
                          base::Duration duration, const base::Clock& clock) {
  const std::string now = NowText(clock);
  const bool renews = last != nullptr && last->holder == holder;
  return {.holder = holder,
          .duration = std::chrono::ceil<std::chrono::seconds>(duration),
          .acquire_time = renews && !last->acquire_time.empty() ? last->acquire_time : now,
          .renew_time = now,
          .transitions = last != nullptr ? last->transitions + (renews ? 0 : 1) : 0};
}

LeaseRecord ReleasedRecord(const LeaseRecord& last, const base::Clock& clock) {
  const std::string now = NowText(clock);
  return {"", std::chrono::seconds(1), now, now, last.transitions};
}

std::optional<Lease> Lease::From(json::JsonView object) {
  Lease lease;
  lease.resource_version_ = object["metadata"]["resourceVersion"].String();
  if (lease.resource_version_.empty()) return std::nullopt;
  lease.json_ = object.text();
  const json::JsonView spec = object["spec"];
  lease.record_ = {.holder = spec["holderIdentity"].String(),
                   .duration = std::chrono::seconds(Int32(spec["leaseDurationSeconds"])),
                   .acquire_time = spec["acquireTime"].String(),
                   .renew_time = spec["renewTime"].String(),
                   .transitions = Int32(spec["leaseTransitions"])};
  return lease;
}

std::string Lease::NewBody(const std::string& name, const LeaseRecord& record,
                           const Annotations& annotations, const Labels& labels) {
  json::JsonWriter out;
  out.BeginObject().Member("apiVersion", "coordination.k8s.io/v1").Member("kind", "Lease");
  out.Key("metadata").BeginObject().Member("name", name);
  WriteMap(out, "labels", labels);
  WriteMap(out, "annotations", annotations);
  WriteSpec(out.EndObject(), record, {});
  return out.EndObject().Take();
}

std::string Lease::UpdateBody(const LeaseRecord& record) const {
  const auto object = json::JsonView::Trusted(json_);
  json::JsonWriter out;
  CopyMembers(out.BeginObject(), object, {"metadata", "spec"});
  // The server keeps managedFields by itself when they are left out.
  CopyMembers(out.Key("metadata").BeginObject(), object["metadata"], {"managedFields"});
  WriteSpec(out.EndObject(), record, object["spec"]);
  return out.EndObject().Take();
}

Lease Lease::With(const Annotations& annotations) const {
  const auto object = json::JsonView::Trusted(json_);
  json::JsonWriter out;
  CopyMembers(out.BeginObject(), object, {"metadata"});
  CopyMembers(out.Key("metadata").BeginObject(), object["metadata"],
              {"managedFields", "annotations"});
  WriteMap(out, "annotations", annotations);
  Lease changed = *this;
  changed.json_ = out.EndObject().EndObject().Take();
  return changed;
}

std::string Lease::name() const {
  return json::JsonView::Trusted(json_)["metadata"]["name"].String();
}

Annotations Lease::annotations() const {
  Annotations all;
  for (const auto& [key, value] :
       json::JsonView::Trusted(json_)["metadata"]["annotations"].Members()) {
    all[key.String()] = value.String();
  }
  return all;
}

}  // namespace davit::election
