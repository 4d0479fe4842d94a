#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "host/base/mutex.h"
#include "host/plugin/instance/instance.h"
#include "host/reload/plugin_loader.h"
#include "host/reload/plugin_status.h"

namespace davit::reload {

// A new version or config of a plugin that cannot work yet, so that the old one goes on.
struct PendingUpgrade {
  enum class Reason { kCacheNotSynced, kPermissionMissing };

  std::string version;
  Reason reason = Reason::kCacheNotSynced;
  std::string cause;

  bool operator==(const PendingUpgrade&) const = default;
};

// An enabled plugin.
struct Entry {
  std::shared_ptr<const LoadedPlugin> plugin;
  std::shared_ptr<plugin::Instance> instance;
  std::string note;  // Why it runs otherwise than configured.
  base::TimePoint sync_deadline;
  std::optional<PendingUpgrade> pending_upgrade;
};

// The instances that exist, shared by the thread that changes them, the one that watches over them,
// and the endpoints. Thread-safe.
class Registry {
 public:
  // By name.
  std::map<std::string, Entry> entries() const;
  // With those that are about to replace a entry.
  std::vector<std::shared_ptr<plugin::Instance>> instances() const;

  // Once the registry is closed, these three do nothing.
  bool AddPending(const std::shared_ptr<plugin::Instance>& instance);
  void Promote(const Entry& entry);
  // For an instance that is expected or seated.
  void Remove(const std::shared_ptr<plugin::Instance>& instance);
  void SetPendingUpgrade(const std::string& name, std::optional<PendingUpgrade> upgrade);
  void Close();

  // Tells every instance, present and future.
  void SetTerm(const std::shared_ptr<const election::Term>& term);
  bool leading() const;

 private:
  mutable base::Mutex mutex_;
  std::map<std::string, Entry> entries_;
  std::vector<std::shared_ptr<plugin::Instance>> instances_;
  std::shared_ptr<const election::Term> term_;
  bool closed_ = false;
};

PluginStatus StatusOf(const Entry& entry, base::TimePoint now);

}  // namespace davit::reload
