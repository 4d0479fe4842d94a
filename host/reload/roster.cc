#include "host/reload/roster.h"

namespace davit::reload {

std::map<std::string, Member> Roster::members() const {
  const std::lock_guard lock(mutex_);
  return members_;
}

std::vector<std::shared_ptr<plugin::Instance>> Roster::instances() const {
  const std::lock_guard lock(mutex_);
  return instances_;
}

bool Roster::Expect(const std::shared_ptr<plugin::Instance>& instance) {
  const std::lock_guard lock(mutex_);
  if (closed_) return false;
  instances_.push_back(instance);
  instance->lifecycle().SetTerm(term_);
  return true;
}

void Roster::Seat(const Member& member) {
  const std::lock_guard lock(mutex_);
  if (!closed_) members_.insert_or_assign(member.plugin->config.options.name, member);
}

void Roster::Remove(const std::shared_ptr<plugin::Instance>& instance) {
  const std::lock_guard lock(mutex_);
  if (closed_) return;
  std::erase(instances_, instance);
  std::erase_if(members_, [&](const auto& entry) { return entry.second.instance == instance; });
}

void Roster::SetPendingUpgrade(const std::string& name, std::optional<PendingUpgrade> upgrade) {
  const std::lock_guard lock(mutex_);
  const auto member = members_.find(name);
  if (member != members_.end()) member->second.pending_upgrade = std::move(upgrade);
}

void Roster::Close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
}

void Roster::SetTerm(const std::shared_ptr<const election::Term>& term) {
  const std::lock_guard lock(mutex_);
  term_ = term;
  for (const auto& instance : instances_) instance->lifecycle().SetTerm(term);
}

bool Roster::leading() const {
  const std::lock_guard lock(mutex_);
  return term_ && term_->MayWrite();
}

PluginStatus StatusOf(const Member& member, base::TimePoint now) {
  PluginStatus status = StatusOf(*member.instance, now >= member.sync_deadline);
  if (!member.note.empty()) status.message += (status.message.empty() ? "" : "; ") + member.note;
  return status;
}

}  // namespace davit::reload
