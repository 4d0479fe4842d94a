#include "host/webhooks/configuration.h"

#include <fmt/core.h>

#include <algorithm>

#include "host/base/encoding.h"
#include "host/json/json_writer.h"
#include "host/observe/log.h"

namespace davit::webhooks {
namespace {

using json::JsonView;
using json::JsonWriter;
using Action = Decision::Action;
using namespace std::chrono_literals;

constexpr const char* kManagedBy = "app.kubernetes.io/managed-by";
constexpr int kUnprocessable = 422;

std::string BundleOf(JsonView client_config) {
  return base::Base64Decode(client_config["caBundle"].String()).value_or("");
}

// Empty if `configuration` has none of that name.
std::string EntryNamed(JsonView configuration, const std::string& name) {
  for (const JsonView entry : configuration["webhooks"].Elements()) {
    if (entry["name"].IsString(name)) return std::string(entry.text());
  }
  return "";
}

}  // namespace

ManagedObject::ManagedObject(const Settings& settings, const Cluster& cluster,
                             const kube::GroupVersionResource& resource, std::string name,
                             cache::FieldSet fields)
    : settings_(settings),
      clock_(cluster.clock),
      name_(std::move(name)),
      objects_(cluster, ByName(resource, "", name_), std::move(fields)),
      title_(resource.plural + "/" + name_) {}

base::Status ManagedObject::Set(JsonView existing, std::string_view member,
                                const std::string& value, const net::CallOptions& options) {
  const auto state_of = [&](JsonView object) {
    const JsonView metadata = object["metadata"];
    return fmt::format("{} {} {}", metadata["uid"].text(), metadata["generation"].text(), value);
  };
  if (state_of(existing) == written_) return base::Ok{};
  JsonWriter patch;
  patch.BeginObject().Key("metadata").BeginObject();
  patch.Member("resourceVersion", existing["metadata"]["resourceVersion"]).EndObject();
  const auto stored =
      objects_.Patch(name_, patch.Key(member).Raw(value).EndObject().Take(), options);
  if (!stored) return stored.error();
  written_ = state_of(JsonView::Trusted(*stored));
  if (written_ != state_of(existing)) observe::Logger().Info("updated " + title_);
  return base::Ok{};
}

void ManagedObject::Conclude(const base::Status& written) {
  problem_.clear();
  if (written || IsConflict(written.error())) return;
  problem_ = title_ + ": " + written.error().message;
  retry_at_ = clock_.Now() + 2s;
}

Configuration::Configuration(const Settings& settings, const Cluster& cluster,
                             plugin::WebhookType type)
    : ManagedObject(settings, cluster,
                    type == plugin::WebhookType::kMutating ? kMutatingConfigurations
                                                           : kValidatingConfigurations,
                    settings.ConfigurationName(), {{"webhooks"}, {"metadata", "labels"}}),
      type_(type) {}

void Configuration::AddRegistered(Registered& registered) {
  const std::string object = objects_.Get(name_);
  // An uninstall may delete it a moment before the host's roles, and it must then stay deleted.
  if (!object.empty()) create_at_ = clock_.Now() + 3s;
  for (const JsonView entry : JsonView::Trusted(object)["webhooks"].Elements()) {
    registered[PathOf(entry["clientConfig"])] = BundleOf(entry["clientConfig"]);
  }
}

void Configuration::Sync(const std::vector<Webhook>& webhooks, const std::string& ca_bundle,
                         const net::CallOptions& options) {
  if (!synced() || IsBackingOff()) return;
  const std::string object = objects_.Get(name_);
  const JsonView existing = JsonView::Trusted(object);
  base::Status written = Write(Entries(webhooks, existing, ca_bundle), existing, options);
  if (!written && written.error().code == kUnprocessable) {
    FindRefused(webhooks, ca_bundle, options);
    written = Write(Entries(webhooks, existing, ca_bundle), existing, options);
  }
  Conclude(written);
}

std::string Configuration::RefusalOf(const Webhook& webhook) const {
  if (refused_.empty()) return "";
  const auto found = refused_.find(AdmissionEntry(webhook, settings_));
  return found == refused_.end()
             ? ""
             : "the API server refuses this rule, so any earlier one stays: " + found->second;
}

std::string Configuration::Entries(const std::vector<Webhook>& webhooks, JsonView existing,
                                   const std::string& ca_bundle) const {
  JsonWriter out;
  out.BeginArray();
  for (const Webhook& webhook : webhooks) {
    if (webhook.spec.type != type_ || webhook.decision.action == Action::kRemove) continue;
    std::string entry = AdmissionEntry(webhook, settings_);
    if (webhook.decision.action == Action::kKeep || refused_.contains(entry)) {
      entry = EntryNamed(existing, webhook.spec.QualifiedName(webhook.plugin));
    }
    if (entry.empty()) continue;
    out.BeginObject();
    for (const auto& [name, value] : JsonView::Trusted(entry).Members()) {
      if (!name.IsString("clientConfig")) out.Member(name.String(), value);
    }
    out.Key("clientConfig").Raw(ClientConfig(settings_, webhook.path(), ca_bundle)).EndObject();
  }
  return out.EndArray().Take();
}

base::Status Configuration::Write(const std::string& entries, JsonView existing,
                                  const net::CallOptions& options) {
  const bool none = JsonView::Trusted(entries).Elements().empty();
  if (!existing.exists()) {
    if (none || clock_.Now() < create_at_) return base::Ok{};
    const auto created = objects_.Create(NewObject(entries), options);
    if (!created) return created.error();
    observe::Logger().Info("created a webhook configuration", {{"object", title_}});
    return base::Ok{};
  }
  // One that the chart made is only emptied, so that Helm and Argo CD do not miss it.
  if (none && existing["metadata"]["labels"][kManagedBy].IsString("davit")) {
    create_at_ = base::TimePoint::min();
    return objects_.Delete(existing, options);
  }
  return Set(existing, "webhooks", entries, options);
}

std::string Configuration::NewObject(const std::string& entries) const {
  JsonWriter out;
  out.BeginObject().Key("metadata").BeginObject().Member("name", name_);
  out.Key("labels").BeginObject().Member(kManagedBy, "davit").EndObject().EndObject();
  return out.Key("webhooks").Raw(entries).EndObject().Take();
}

// Tries each webhook alone in a dry run, so that one plugin's mistake holds back no other.
void Configuration::FindRefused(const std::vector<Webhook>& webhooks, const std::string& ca_bundle,
                                const net::CallOptions& options) {
  refused_.clear();
  for (const Webhook& webhook : webhooks) {
    if (webhook.spec.type != type_ || webhook.decision.action != Action::kRegister) continue;
    // The server validates before it looks whether the name is taken.
    const auto tried =
        objects_.Create(NewObject(Entries({webhook}, {}, ca_bundle)), options, /*dry_run=*/true);
    if (tried || tried.error().code != kUnprocessable) continue;
    refused_[AdmissionEntry(webhook, settings_)] = tried.error().message;
    observe::Logger().Error("the API server refuses a webhook", {{"plugin", webhook.plugin},
                                                                 {"webhook", webhook.path()},
                                                                 {"error", tried.error().message}});
  }
}

Conversion::Conversion(const Settings& settings, const Cluster& cluster, const Webhook& webhook)
    : ManagedObject(settings, cluster, kCrds, webhook.spec.name, {{"spec", "conversion"}}),
      path_(webhook.path()) {}

void Conversion::AddRegistered(Registered& registered) const {
  const std::string object = objects_.Get(name_);
  const JsonView crd = JsonView::Trusted(object);
  if (!IsServedHere(crd)) return;
  registered[path_] = BundleOf(crd["spec"]["conversion"]["webhook"]["clientConfig"]);
}

void Conversion::Sync(const Webhook& webhook, const std::string& ca_bundle,
                      const net::CallOptions& options) {
  if (!synced() || IsBackingOff() || !RefusalOf(webhook).empty()) return;
  const std::string object = objects_.Get(name_);
  const JsonView crd = JsonView::Trusted(object);
  if (!crd.exists() || (webhook.decision.action != Action::kRegister && !IsServedHere(crd))) return;
  JsonWriter spec;
  spec.BeginObject().Key("conversion").BeginObject().Member("strategy", "Webhook");
  spec.Key("webhook").BeginObject().ArrayMember("conversionReviewVersions", std::array{"v1"});
  spec.Key("clientConfig").Raw(ClientConfig(settings_, path_, ca_bundle));
  Conclude(Set(crd, "spec", spec.EndObject().EndObject().EndObject().Take(), options));
}

std::string Conversion::RefusalOf(const Webhook& webhook) const {
  const std::string object = objects_.Get(name_);
  const JsonView crd = JsonView::Trusted(object);
  if (!crd.exists()) return synced() ? "the CRD is not installed" : "";
  if (webhook.dry_run && crd["spec"]["conversion"]["webhook"].exists() && !IsServedHere(crd)) {
    return "the CRD has another conversion webhook, which a dry run leaves in place";
  }
  return "";
}

bool Conversion::IsServedHere(JsonView crd) const {
  return PathOf(crd["spec"]["conversion"]["webhook"]["clientConfig"]) == path_;
}

}  // namespace davit::webhooks
