#include "host/cache/overlay.h"

#include <algorithm>

#include "host/kube/resource_version.h"

namespace davit::cache {
namespace {

// How long a write is kept if no watch event is seen to match it.
constexpr std::chrono::minutes kMaxWriteAge(5);

bool Hides(const Overlay::Write& write, const ObjectPtr& stored) {
  return stored && !write.deleted_uid.empty() && stored->uid() == write.deleted_uid;
}

// Replies to concurrent writes come in any order. False if `write` is the older of the two.
bool Supersede(const Overlay::Write& earlier, Overlay::Write& write) {
  const std::string_view uid = write.object ? write.object->uid() : write.deleted_uid;
  if (!earlier.deleted_uid.empty() && earlier.deleted_uid == uid) return false;
  if (!write.version.empty() && !kube::VersionBefore(write.version, earlier.version)) return true;
  if (!Hides(write, earlier.object)) return write.version.empty();
  write.version = earlier.version;
  return true;
}

}  // namespace

Overlay::Overlay(const Store& store, const std::string& reached,
                 const std::vector<IndexPaths>& indexes)
    : store_(store), reached_(reached) {
  for (const IndexPaths& paths : indexes) {
    for (Store* const own : {&shown_, &replaced_}) own->AddIndex(paths, own->BuildIndex(paths));
  }
}

void Overlay::Record(const std::string& key, Write write) {
  const auto earlier = writes_.find(key);
  if (earlier != writes_.end() && !Supersede(earlier->second, write)) return;
  if (const ObjectPtr stored = store_.Get(key); write.version.empty() && Hides(write, stored)) {
    write.version = stored->version();
  }
  Erase(key);
  if (IsAhead(write)) ahead_.emplace(write.version.size(), write.version, key);
  writes_.emplace(key, std::move(write));
  Refresh(key);
}

void Overlay::CopyWrites(const Overlay& other) {
  for (const auto& [key, write] : other.writes_) Record(key, write);
}

ObjectPtr Overlay::Get(std::string_view key) const {
  if (ObjectPtr shown = shown_.Get(key)) return shown;
  return replaced_.Get(key) ? nullptr : store_.Get(key);
}

std::vector<ObjectPtr> Overlay::List(const Selection& selection) const {
  std::vector<ObjectPtr> objects = selection.From(store_);
  if (writes_.empty()) return objects;
  std::erase_if(objects, [&](const ObjectPtr& object) { return !!replaced_.Get(object->key()); });
  const std::vector<ObjectPtr> written = selection.From(shown_);
  const auto first_written = objects.insert(objects.end(), written.begin(), written.end());
  std::ranges::inplace_merge(objects, first_written, {}, &Object::key);
  return objects;
}

IndexCounts Overlay::Count(const IndexPaths& index) const {
  IndexCounts result{static_cast<std::int64_t>(store_.size() + shown_.size() - replaced_.size()),
                     store_.Count(index)};
  for (const auto& [value, count] : shown_.Count(index)) result.counts[value] += count;
  for (const auto& [value, count] : replaced_.Count(index)) {
    if ((result.counts[value] -= count) == 0) result.counts.erase(value);
  }
  return result;
}

void Overlay::AfterChange(const Change& change) {
  if (const auto found = writes_.find(change.object->key()); found != writes_.end()) {
    const std::string key = found->first;
    if (change.type == ChangeType::kDelete && Hides(found->second, change.object)) Erase(key);
    Refresh(key);
  }
}

void Overlay::AfterNewVersion() {
  while (!ahead_.empty() && kube::VersionReached(reached_, std::get<1>(*ahead_.begin()))) {
    Refresh(std::get<2>(ahead_.extract(ahead_.begin()).value()));
  }
}

void Overlay::AfterList(std::uint64_t complete_before) {
  for (const std::string& key : Keys()) {
    if (writes_.at(key).lists_begun < complete_before) Erase(key);
    Refresh(key);
  }
}

void Overlay::Expire(base::TimePoint now) {
  for (const std::string& key : Keys()) {
    if (now - writes_.at(key).time > kMaxWriteAge) Erase(key);
  }
}

bool Overlay::IsAhead(const Write& write) const {
  return !write.version.empty() && !kube::VersionReached(reached_, write.version);
}

void Overlay::Erase(const std::string& key) {
  const auto erased = writes_.extract(key);
  if (!erased) return;
  ahead_.erase({erased.mapped().version.size(), erased.mapped().version, key});
  shown_.Erase(key);
  replaced_.Erase(key);
}

void Overlay::Refresh(const std::string& key) {
  const auto found = writes_.find(key);
  if (found == writes_.end()) return;
  const Write& write = found->second;
  const ObjectPtr stored = store_.Get(key);
  const bool ahead = IsAhead(write);
  const bool replaces = ahead || Hides(write, stored);
  if (!replaces && !write.version.empty()) return Erase(key);
  shown_.Erase(key);
  replaced_.Erase(key);
  if (ahead && write.object) shown_.Put(write.object);
  if (replaces && stored) replaced_.Put(stored);
}

std::vector<std::string> Overlay::Keys() const {
  std::vector<std::string> keys;
  keys.reserve(writes_.size());
  for (const auto& [key, write] : writes_) keys.push_back(key);
  return keys;
}

}  // namespace davit::cache
