#include "host/cache/overlay.h"

#include "host/kube/resource_version.h"

namespace davit::cache {
namespace {

// For writes whose place in the stream is unknown.
constexpr std::chrono::minutes kLongestUnplaced(5);

bool IsAhead(const Overlay::Write& write, std::string_view reached) {
  return !write.version.empty() && !kube::VersionReached(reached, write.version);
}

bool Hides(const Overlay::Write& write, const ObjectPtr& stored) {
  return stored && !write.deleted_uid.empty() && stored->uid() == write.deleted_uid;
}

// Only a delete is worth the look-up.
ObjectPtr HiddenBy(const Overlay::Write& write, std::string_view key, const Store& store) {
  if (write.deleted_uid.empty()) return nullptr;
  const ObjectPtr stored = store.Get(key);
  return Hides(write, stored) ? stored : nullptr;
}

bool IsSettled(const Overlay::Write& write, std::string_view key, const Store& store,
               std::string_view reached) {
  return !write.version.empty() && !IsAhead(write, reached) && !HiddenBy(write, key, store);
}

}  // namespace

void Overlay::Record(const std::string& key, Write write, const Store& store,
                     std::string_view reached) {
  if (const auto found = writes_.find(key); found != writes_.end()) {
    // Replies to concurrent writes come in any order.
    const Write& earlier = found->second;
    const std::string_view uid = write.object ? write.object->uid() : write.deleted_uid;
    const bool deletes_earlier =
        !write.deleted_uid.empty() && earlier.object && earlier.object->uid() == write.deleted_uid;
    if (!earlier.deleted_uid.empty() && earlier.deleted_uid == uid) return;
    if (write.version.empty() || kube::VersionBefore(write.version, earlier.version)) {
      if (!write.version.empty() && !deletes_earlier) return;
      if (deletes_earlier) write.version = earlier.version;
    }
  }
  if (write.version.empty()) {
    if (const ObjectPtr hidden = HiddenBy(write, key, store)) write.version = hidden->version();
  }
  if (IsSettled(write, key, store, reached)) {
    writes_.erase(key);
  } else {
    writes_.insert_or_assign(key, std::move(write));
  }
}

ObjectPtr Overlay::Resolve(std::string_view key, ObjectPtr stored, std::string_view reached) const {
  const auto found = writes_.find(key);
  if (found == writes_.end()) return stored;
  if (IsAhead(found->second, reached)) return found->second.object;
  return Hides(found->second, stored) ? nullptr : stored;
}

std::vector<Overlay::Difference> Overlay::Differences(const Store& store,
                                                      std::string_view reached) const {
  std::vector<Difference> differences;
  for (const auto& [key, write] : writes_) {
    ObjectPtr stored = store.Get(key);
    ObjectPtr shown = Resolve(key, stored, reached);
    if (shown != stored) differences.push_back({std::move(stored), std::move(shown)});
  }
  return differences;
}

void Overlay::Observe(const Change& change, const Store& store, std::string_view reached) {
  const auto found = writes_.find(change.object->key());
  if (found == writes_.end()) return;
  const bool is_that_delete =
      change.type == ChangeType::kDelete && Hides(found->second, change.object);
  if (is_that_delete || IsSettled(found->second, found->first, store, reached)) {
    writes_.erase(found);
  }
}

void Overlay::ForgetBeforeList(std::uint64_t list_number) {
  std::erase_if(writes_, [&](const auto& entry) { return entry.second.lists_begun < list_number; });
}

void Overlay::Sweep(const Store& store, std::string_view reached, base::TimePoint now) {
  std::erase_if(writes_, [&](const auto& entry) {
    const auto& [key, write] = entry;
    return IsSettled(write, key, store, reached) || now - write.time > kLongestUnplaced;
  });
}

}  // namespace davit::cache
