#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "host/base/mutex.h"
#include "host/plugin/instance/instance.h"
#include "host/reload/plugin_loader.h"
#include "host/reload/plugin_status.h"

namespace davit::reload {

// A new version or config of a plugin that cannot work yet, so the old one keeps running.
struct PendingUpgrade {
  enum class Reason { kCacheNotSynced, kPermissionMissing, kNotLoaded };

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

// An enabled plugin that cannot be loaded, and that the others do not wait for. If it has an Entry,
// that is its earlier version.
struct Skipped {
  config::PluginConfig config;
  std::string cause;
  bool pulling = false;      // The first attempt to pull its image has not ended.
  bool since_start = false;  // As opposed to since a reload.
};

// What an operator has commanded for one plugin.
struct Commands {
  bool paused = false;
  std::optional<observe::LogLevel> log_level;
  observe::LogThreshold::Time log_level_until = observe::LogThreshold::Time::max();

  bool operator==(const Commands&) const = default;
};

using ShardTerms = std::map<std::string, election::Terms>;  // By plugin.

// The instances that exist, shared by the config thread, which changes them, the main thread and
// the endpoints. Thread-safe.
class Registry {
 public:
  // By name.
  std::map<std::string, Entry> entries() const;
  // Includes the pending ones, which have no entry yet.
  std::vector<std::shared_ptr<plugin::Instance>> instances() const;

  // By name.
  std::map<std::string, Skipped> skipped() const;
  void SetSkipped(std::map<std::string, Skipped> skipped);

  // Once the registry is closed, these three do nothing.
  bool AddPending(const std::shared_ptr<plugin::Instance>& instance);
  void Promote(const Entry& entry);
  // For an instance that is pending or promoted.
  void Remove(const std::shared_ptr<plugin::Instance>& instance);
  void SetPendingUpgrade(const std::string& name, std::optional<PendingUpgrade> upgrade);
  void Close();

  // Passes the leader's term to every instance without shards, including those added later.
  void SetTerm(const std::shared_ptr<const election::Term>& term);
  // The plugins that have shards by the Lease, whatever the config says. If it is never called, as
  // in a dry run, none has.
  void SetSharded(std::set<std::string> plugins);
  void SetShardTerms(ShardTerms terms);
  // Whether an instance may still write under `term`.
  bool Uses(const election::Term& term) const;
  bool leading() const;
  // By name. Like the term, they reach later instances too. For one thread at a time.
  void SetCommands(const std::map<std::string, Commands>& commands);

 private:
  election::Terms TermsOf(const plugin::Instance& instance) const REQUIRES(mutex_);
  void OfferTerms() const REQUIRES(mutex_);

  mutable base::Mutex mutex_;
  std::map<std::string, Entry> entries_ GUARDED_BY(mutex_);
  std::vector<std::shared_ptr<plugin::Instance>> instances_ GUARDED_BY(mutex_);
  std::shared_ptr<const election::Term> term_ GUARDED_BY(mutex_);
  std::optional<std::set<std::string>> sharded_ GUARDED_BY(mutex_);
  ShardTerms shard_terms_ GUARDED_BY(mutex_);
  std::map<std::string, Skipped> skipped_ GUARDED_BY(mutex_);
  std::map<std::string, Commands> commands_ GUARDED_BY(mutex_);
  bool closed_ GUARDED_BY(mutex_) = false;
};

PluginStatus StatusOf(const Entry& entry, base::TimePoint now);

}  // namespace davit::reload
