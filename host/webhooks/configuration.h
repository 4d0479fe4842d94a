// The objects that tell the API server of a webhook. None of these classes is synchronized, and the
// references that they are given must outlive them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "host/webhooks/entry.h"
#include "host/webhooks/objects.h"

namespace davit::webhooks {

// The caBundle of each registered webhook, by its path.
using Registered = std::map<std::string, std::string>;

// One object that the leader keeps as it should be.
class ManagedObject {
 public:
  bool synced() const { return objects_.synced(); }
  // Empty if there is none.
  std::string problem() const { return problem_.empty() ? objects_.problem() : problem_; }
  // Call it instead of Sync while this replica does not lead.
  void StandBy() { problem_.clear(); }

 protected:
  ManagedObject(const Settings& settings, const Cluster& cluster,
                const kube::GroupVersionResource& resource, std::string name,
                cache::FieldSet fields);

  // Writes `value` at `member`, unless the last write did and nobody has edited the object since.
  // Comparing values instead would need each default that the server fills in.
  base::Status Set(json::JsonView existing, std::string_view member, const std::string& value,
                   const net::CallOptions& options);
  void Conclude(const base::Status& written);
  bool IsBackingOff() const { return clock_.Now() < retry_at_; }

  const Settings& settings_;
  const base::Clock& clock_;
  const std::string name_;
  Objects objects_;
  const std::string title_;

 private:
  std::string written_;  // The object's uid and generation, and the value.
  std::string problem_;
  base::TimePoint retry_at_ = base::TimePoint::min();
};

// The host's ValidatingWebhookConfiguration, or its MutatingWebhookConfiguration.
class Configuration final : public ManagedObject {
 public:
  Configuration(const Settings& settings, const Cluster& cluster, plugin::WebhookType type);

  void AddRegistered(Registered& registered);
  // Acts on the decisions for those of `webhooks` that are of its type.
  void Sync(const std::vector<Webhook>& webhooks, const std::string& ca_bundle,
            const net::CallOptions& options);
  // Why the API server has refused that webhook. Empty if it has not.
  std::string RefusalOf(const Webhook& webhook) const;

 private:
  std::string Entries(const std::vector<Webhook>& webhooks, json::JsonView existing,
                      const std::string& ca_bundle) const;
  base::Status Write(const std::string& entries, json::JsonView existing,
                     const net::CallOptions& options);
  std::string NewObject(const std::string& entries) const;
  void FindRefused(const std::vector<Webhook>& webhooks, const std::string& ca_bundle,
                   const net::CallOptions& options);

  const plugin::WebhookType type_;
  base::TimePoint create_at_ = base::TimePoint::min();
  std::map<std::string, std::string> refused_;  // The server's message, by the entry.
};

// The conversion of one CRD. It is never reset: objects stored in another version would then be
// read as if they needed no conversion.
class Conversion final : public ManagedObject {
 public:
  Conversion(const Settings& settings, const Cluster& cluster, const Webhook& webhook);

  void AddRegistered(Registered& registered) const;
  void Sync(const Webhook& webhook, const std::string& ca_bundle, const net::CallOptions& options);
  // Why the CRD is left alone. Empty if it is not.
  std::string RefusalOf(const Webhook& webhook) const;

 private:
  bool IsServedHere(json::JsonView crd) const;

  const std::string path_;
};

}  // namespace davit::webhooks
