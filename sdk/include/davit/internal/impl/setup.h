#pragma once

#include "davit/internal/inline.h"
#include "davit/setup.h"

namespace davit {

DAVIT_INLINE Setup::Setup(std::string name) : name_(std::move(name)) {}

DAVIT_INLINE WatchBuilder Setup::AddWatch(const Resource& resource) {
  auto& spec = *facts_.watches.emplace_back(std::make_unique<internal::WatchSpec>(resource));
  spec.position = facts_.watches.size() - 1;
  return WatchBuilder(spec);
}

DAVIT_INLINE void Setup::AddTask(const std::string& name, std::function<void(Client&)> task,
                                 RunOn run_on) {
  lists_.Edit("tasks").Append({{"name", name}, {"everyReplica", run_on == RunOn::kEveryReplica}});
  tasks_.push_back(std::move(task));
}

DAVIT_INLINE void Setup::SetReadinessCheck(std::function<void(Client&)> check, Duration period) {
  lists_.Edit("readiness") = {{"periodMs", internal::Milliseconds(period)}};
  readiness_check_ = std::move(check);
}

DAVIT_INLINE void Setup::AddConversion(
    const Resource& resource, std::function<void(Client&, Json&, const std::string&)> convert) {
  ConversionsOf(resource).push_back({"", "", std::move(convert)});
}

DAVIT_INLINE internal::WebhookSpec& Setup::AddAdmissionSpec(bool mutates, const std::string& name,
                                                            const Resource& resource,
                                                            const internal::KindInfo* kind) {
  auto& spec = *webhooks_.emplace_back(std::make_unique<internal::WebhookSpec>());
  spec.manifest = {{"type", mutates ? "mutating" : "validating"},
                   {"name", name},
                   {"group", resource.group},
                   {"version", resource.version},
                   {"resource", resource.plural}};
  if (kind == nullptr || !kind->fields()) return spec;
  Json& fields = spec.manifest.Edit("fields") = Json::Array();
  for (const Path& path : *kind->fields()) fields.Append(Json::ArrayOf(path.keys()));
  return spec;
}

DAVIT_INLINE std::vector<internal::Conversion>& Setup::ConversionsOf(const Resource& resource) {
  const Json manifest = {
      {"type", "conversion"}, {"group", resource.group}, {"resource", resource.plural}};
  for (const auto& webhook : webhooks_) {
    if (webhook->manifest == manifest) return webhook->conversions;
  }
  auto& spec = *webhooks_.emplace_back(std::make_unique<internal::WebhookSpec>());
  spec.manifest = manifest;
  return spec.conversions;
}

DAVIT_INLINE void Setup::AddCrd(Json definition) {
  lists_.Edit("crds").Append(std::move(definition));
}

DAVIT_INLINE void Setup::Allow(const Resource& resource, Words verbs, const Limits& limits) {
  Json permission = {{"resource", resource.plural}, {"verbs", Json::ArrayOf(verbs)}};
  if (!resource.group.empty()) permission.Edit("group") = resource.group;
  if (!limits.ns.empty()) permission.Edit("namespace") = limits.ns;
  if (!limits.subresource.empty()) permission.Edit("subresource") = limits.subresource;
  if (!limits.names.empty()) permission.Edit("names") = Json::ArrayOf(limits.names);
  lists_.Edit("permissions").Append(std::move(permission));
}

DAVIT_INLINE void Setup::LogInfo(std::string message) { notes_.push_back(std::move(message)); }

DAVIT_INLINE Counter Setup::AddCounter(std::string_view name, std::string_view help, Words labels) {
  return Counter(AddMetric("counter", name, help, labels));
}

DAVIT_INLINE Gauge Setup::AddGauge(std::string_view name, std::string_view help, Words labels) {
  return Gauge(AddMetric("gauge", name, help, labels));
}

DAVIT_INLINE Histogram Setup::AddHistogram(std::string_view name, std::string_view help,
                                           const std::vector<double>& buckets, Words labels) {
  return Histogram(AddMetric("histogram", name, help, labels, Json::ArrayOf(buckets)));
}

DAVIT_INLINE size_t Setup::AddMetric(const char* type, std::string_view name, std::string_view help,
                                     Words labels, Json buckets) {
  Json metric = {{"name", name}, {"type", type}, {"help", help}, {"labels", Json::ArrayOf(labels)}};
  if (!buckets.IsNull()) metric.Edit("buckets") = std::move(buckets);
  Json::Items& metrics = lists_.Edit("metrics").EditItems();
  size_t position = 0;
  while (position < metrics.size() && metrics[position] != metric) ++position;
  if (position == metrics.size()) metrics.push_back(std::move(metric));
  return position;
}

}  // namespace davit
