#include "host/election/lease.h"

#include <algorithm>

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

void WriteAnnotations(json::JsonWriter& out, const Annotations& annotations) {
  out.Key("annotations").BeginObject();
  for (const auto& [key, value] : annotations) out.Member(key, value);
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
                           const Annotations& annotations) {
  json::JsonWriter out;
  out.BeginObject().Member("apiVersion", "coordination.k8s.io/v1").Member("kind", "Lease");
  out.Key("metadata").BeginObject().Member("name", name);
  WriteAnnotations(out, annotations);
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
  WriteAnnotations(out, annotations);
  Lease changed = *this;
  changed.json_ = out.EndObject().EndObject().Take();
  return changed;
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
