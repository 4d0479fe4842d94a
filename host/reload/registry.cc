#include "host/reload/registry.h"

#include <algorithm>

namespace davit::reload {
namespace {

void Obey(plugin::Instance& instance, const std::map<std::string, Commands>& all) {
  const auto found = all.find(instance.name());
  const Commands commands = found != all.end() ? found->second : Commands();
  instance.telemetry().log_threshold.Override(commands.log_level, commands.log_level_until);
  instance.lifecycle().SetPaused(commands.paused);
}

}  // namespace

std::map<std::string, Entry> Registry::entries() const {
  const base::MutexLock lock(mutex_);
  return entries_;
}

std::vector<std::shared_ptr<plugin::Instance>> Registry::instances() const {
  const base::MutexLock lock(mutex_);
  return instances_;
}

std::map<std::string, Skipped> Registry::skipped() const {
  const base::MutexLock lock(mutex_);
  return skipped_;
}

void Registry::SetSkipped(std::map<std::string, Skipped> skipped) {
  const base::MutexLock lock(mutex_);
  skipped_ = std::move(skipped);
}

bool Registry::AddPending(const std::shared_ptr<plugin::Instance>& instance) {
  const base::MutexLock lock(mutex_);
  if (closed_) return false;
  instances_.push_back(instance);
  Obey(*instance, commands_);
  instance->lifecycle().SetTerms(TermsOf(*instance));
  return true;
}

void Registry::Promote(const Entry& entry) {
  const base::MutexLock lock(mutex_);
  if (!closed_) entries_.insert_or_assign(entry.plugin->config.options.name, entry);
}

void Registry::Remove(const std::shared_ptr<plugin::Instance>& instance) {
  const base::MutexLock lock(mutex_);
  if (closed_) return;
  std::erase(instances_, instance);
  std::erase_if(entries_, [&](const auto& entry) { return entry.second.instance == instance; });
}

void Registry::SetPendingUpgrade(const std::string& name, std::optional<PendingUpgrade> upgrade) {
  const base::MutexLock lock(mutex_);
  const auto entry = entries_.find(name);
  if (entry != entries_.end()) entry->second.pending_upgrade = std::move(upgrade);
}

void Registry::Close() {
  const base::MutexLock lock(mutex_);
  closed_ = true;
}

void Registry::SetTerm(const std::shared_ptr<const election::Term>& term) {
  const base::MutexLock lock(mutex_);
  term_ = term;
  OfferTerms();
}

void Registry::SetSharded(std::set<std::string> plugins) {
  const base::MutexLock lock(mutex_);
  if (sharded_ == plugins) return;
  sharded_ = std::move(plugins);
  OfferTerms();
}

void Registry::SetShardTerms(ShardTerms terms) {
  const base::MutexLock lock(mutex_);
  if (shard_terms_ == terms) return;
  shard_terms_ = std::move(terms);
  OfferTerms();
}

bool Registry::Uses(const election::Term& term) const {
  const base::MutexLock lock(mutex_);
  return std::ranges::any_of(
      instances_, [&](const auto& instance) { return instance->lifecycle().Uses(term); });
}

bool Registry::leading() const {
  const base::MutexLock lock(mutex_);
  return term_ && term_->MayWrite();
}

void Registry::SetCommands(const std::map<std::string, Commands>& commands) {
  base::MutexLock lock(mutex_);
  commands_ = commands;
  const auto instances = instances_;
  lock.unlock();  // A pause runs the callbacks of a stop token.
  for (const auto& instance : instances) Obey(*instance, commands);
}

election::Terms Registry::TermsOf(const plugin::Instance& instance) const {
  if (const auto terms = shard_terms_.find(instance.name()); terms != shard_terms_.end()) {
    const bool fits = terms->second.size() == 1 || instance.manifest().shardable;
    return fits ? terms->second : election::Terms(1);
  }
  // One that is to get shards waits for them, so its leader has nothing to drain when it does.
  const bool sharded =
      sharded_ && (sharded_->contains(instance.name()) || instance.options().shards > 0);
  return {sharded ? nullptr : term_};
}

void Registry::OfferTerms() const {
  for (const auto& instance : instances_) instance->lifecycle().SetTerms(TermsOf(*instance));
}

PluginStatus StatusOf(const Entry& entry, base::TimePoint now) {
  PluginStatus status = StatusOf(*entry.instance, now >= entry.sync_deadline);
  if (!entry.note.empty()) status.message += (status.message.empty() ? "" : "; ") + entry.note;
  return status;
}

}  // namespace davit::reload
