#include "host/cache/store.h"

#include <utility>

namespace davit::cache {

std::vector<ObjectPtr> Store::InNamespace(const SortedSlots& slots, std::string_view name_space) {
  const std::string prefix = MakeKey(name_space, "");
  std::vector<ObjectPtr> found;
  if (prefix.empty()) found.reserve(slots.size());
  for (auto at = slots.lower_bound(std::string_view(prefix));
       at != slots.end() && (prefix.empty() || KeyOf(*at).starts_with(prefix)); ++at) {
    found.push_back((*at)->object);
  }
  return found;
}

ObjectPtr Store::Get(std::string_view key) const {
  const auto found = slots_.find(key);
  return found == slots_.end() ? nullptr : found->object;
}

std::vector<ObjectPtr> Store::List(std::string_view name_space) const {
  return InNamespace(order_, name_space);
}

std::vector<ObjectPtr> Store::ListAfter(std::string_view key, size_t count) const {
  std::vector<ObjectPtr> found;
  for (auto at = order_.upper_bound(key); at != order_.end() && found.size() < count; ++at) {
    found.push_back((*at)->object);
  }
  return found;
}

Store Store::EmptyCopy() const {
  Store copy;
  for (const auto& [paths, index] : indexes_) copy.indexes_[paths].users = index.users;
  return copy;
}

ObjectPtr Store::Put(const ObjectPtr& object) {
  bytes_ += object->bytes();
  const auto [slot, is_new] = slots_.insert(Slot{object});
  if (!is_new) {
    ObjectPtr old = std::exchange(slot->object, object);
    bytes_ -= old->bytes();
    Reindex(*slot, old.get(), object.get());
    return old;
  }
  // Lists arrive in order of key, so the end is the likeliest place.
  order_.insert(order_.end(), &*slot);
  Reindex(*slot, nullptr, object.get());
  return nullptr;
}

ObjectPtr Store::Erase(std::string_view key) {
  const auto found = slots_.find(key);
  if (found == slots_.end()) return nullptr;
  ObjectPtr old = found->object;
  bytes_ -= old->bytes();
  Reindex(*found, old.get(), nullptr);
  order_.erase(&*found);
  slots_.erase(found);
  return old;
}

Store::Index Store::BuildIndex(const IndexPaths& paths) const {
  Index index;
  if (indexes_.contains(paths)) return index;
  std::string scratch;
  for (const Slot* slot : order_)
    AddToIndex(index, IndexValues(slot->object->Json(scratch), paths), *slot);
  return index;
}

void Store::AddIndex(const IndexPaths& paths, Index built) {
  ++indexes_.try_emplace(paths, std::move(built)).first->second.users;
}

void Store::DropIndex(const IndexPaths& paths) {
  if (--indexes_.at(paths).users == 0) indexes_.erase(paths);
}

std::vector<ObjectPtr> Store::Lookup(const IndexPaths& index, const std::string& value,
                                     std::string_view name_space) const {
  const auto& by_value = indexes_.at(index).by_value;
  const auto bucket = by_value.find(value);
  if (bucket == by_value.end()) return {};
  return InNamespace(bucket->second, name_space);
}

ValueCounts Store::Count(const IndexPaths& index) const {
  ValueCounts counts;
  for (const auto& [value, objects] : indexes_.at(index).by_value) {
    counts.emplace_hint(counts.end(), value, objects.size());
  }
  return counts;
}

void Store::Reindex(const Slot& slot, const Object* before, const Object* after) {
  if (indexes_.empty()) return;
  std::string old_scratch;
  std::string new_scratch;
  const json::JsonView old_json = before != nullptr ? before->Json(old_scratch) : json::JsonView();
  const json::JsonView new_json = after != nullptr ? after->Json(new_scratch) : json::JsonView();
  for (auto& [paths, index] : indexes_) {
    const std::vector<std::string> old_values = IndexValues(old_json, paths);
    std::vector<std::string> new_values = IndexValues(new_json, paths);
    if (new_values == old_values) continue;
    RemoveFromIndex(index, old_values, slot);
    AddToIndex(index, std::move(new_values), slot);
  }
}

void Store::AddToIndex(Index& index, std::vector<std::string> values, const Slot& slot) {
  for (std::string& value : values) {
    auto& bucket = index.by_value[std::move(value)];
    bucket.insert(bucket.end(), &slot);
  }
}

void Store::RemoveFromIndex(Index& index, const std::vector<std::string>& values,
                            const Slot& slot) {
  for (const std::string& value : values) {
    const auto bucket = index.by_value.find(value);
    bucket->second.erase(&slot);
    if (bucket->second.empty()) index.by_value.erase(bucket);
  }
}

}  // namespace davit::cache
