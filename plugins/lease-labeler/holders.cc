#include "plugins/lease-labeler/holders.h"

#include <utility>

namespace lease_labeler {
namespace {

void Unlink(std::map<std::string, Names>& relation, const std::string& from,
            const std::string& to) {
  const auto found = relation.find(from);
  if (found == relation.end()) return;
  found->second.erase(to);
  if (found->second.empty()) relation.erase(found);
}

template <typename Value>
Value FindOrEmpty(const std::map<std::string, Value>& map, const std::string& key) {
  const auto found = map.find(key);
  return found == map.end() ? Value() : found->second;
}

}  // namespace

Names Holders::SetHolder(const std::string& lease, const std::string& holder) {
  const std::lock_guard lock(mutex_);
  const std::string former = FindOrEmpty(holder_of_, lease);
  if (former == holder) return {};

  if (!former.empty()) {
    Unlink(held_by_, former, lease);
    if (leading_) {
      former_holders_of_[lease].insert(former);
      handed_over_by_[former].insert(lease);
    }
  }
  Names to_reconcile;
  if (holder.empty()) {
    holder_of_.erase(lease);
    EndHandover(lease, to_reconcile);
  } else {
    holder_of_[lease] = holder;
    held_by_[holder].insert(lease);
    if (leading_) to_reconcile.insert(holder);
  }
  return to_reconcile;
}

Names Holders::StartLeading() {
  const std::lock_guard lock(mutex_);
  leading_ = true;
  for (const auto& [node, leases] : held_by_) untried_holders_.insert(node);
  return untried_holders_;
}

void Holders::StopLeading() {
  const std::lock_guard lock(mutex_);
  leading_ = false;
  former_holders_of_.clear();
  handed_over_by_.clear();
  untried_holders_.clear();
  waiting_for_untried_.clear();
}

Holdings Holders::Read(const std::string& node) {
  const std::lock_guard lock(mutex_);
  if (!untried_holders_.empty()) waiting_for_untried_.insert(node);
  return {.held = FindOrEmpty(held_by_, node),
          .handing_over = FindOrEmpty(handed_over_by_, node),
          .may_remove = untried_holders_.empty()};
}

Names Holders::Finish(const std::string& node, const Names& settled) {
  const std::lock_guard lock(mutex_);
  Names to_reconcile;
  for (const std::string& lease : settled) {
    // The Lease may have changed holder since the reconcile read it.
    if (FindOrEmpty(holder_of_, lease) == node) EndHandover(lease, to_reconcile);
  }
  untried_holders_.erase(node);
  if (untried_holders_.empty()) to_reconcile.merge(std::exchange(waiting_for_untried_, {}));
  return to_reconcile;
}

void Holders::EndHandover(const std::string& lease, Names& to_reconcile) {
  for (const std::string& former : FindOrEmpty(former_holders_of_, lease)) {
    Unlink(handed_over_by_, former, lease);
    to_reconcile.insert(former);
  }
  former_holders_of_.erase(lease);
}

}  // namespace lease_labeler
