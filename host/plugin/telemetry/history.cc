#include "host/plugin/telemetry/history.h"

namespace davit::plugin {
namespace {

// What a list's or a map's node takes besides its value.
constexpr size_t kNodeOverhead = 48;

size_t RecordBytes(const ReconcileRecord& record) {
  size_t bytes = kNodeOverhead + sizeof record + BytesOf(record.controller) +
                 BytesOf(record.trigger) + BytesOf(record.message) +
                 record.writes.capacity() * sizeof(WriteRecord);
  for (const WriteRecord& write : record.writes) {
    bytes += BytesOf(write.verb) + BytesOf(write.target) + BytesOf(write.fields);
  }
  return bytes;
}

}  // namespace

void History::Add(const std::string& key, ReconcileRecord record) {
  if (!enabled()) return;
  const base::MutexLock lock(mutex_);
  std::list<Entry> taken;
  if (const auto known = by_key_.find(key); known != by_key_.end()) {
    Group& group = GroupOf(*known->second);
    group.bytes -= known->second->bytes;
    taken.splice(taken.end(), group.entries, known->second);
  } else {
    taken.push_back({.key = key, .bytes = sizeof(Entry) + 2 * kNodeOverhead + BytesOf(key)});
    by_key_.emplace(taken.front().key, taken.begin());
  }
  Append(taken.front(), std::move(record));
  Group& group = GroupOf(taken.front());
  group.bytes += taken.front().bytes;
  group.entries.splice(group.entries.end(), taken);
  while (failing_.bytes + others_.bytes > budget_) Evict();
}

std::vector<ReconcileRecord> History::Of(std::string_view key) const {
  const base::MutexLock lock(mutex_);
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return {};
  return {found->second->records.rbegin(), found->second->records.rend()};
}

// One key keeps no more than an eighth of the budget, but always its newest record.
void History::Append(Entry& entry, ReconcileRecord record) const {
  const size_t share = budget_ / 8;
  while (!record.writes.empty() && RecordBytes(record) > share) {
    record.more_writes += record.writes.size() - record.writes.size() / 2;
    record.writes.resize(record.writes.size() / 2);
    record.writes.shrink_to_fit();
  }
  entry.failing = record.failed.value_or(entry.failing);
  entry.bytes += RecordBytes(record);
  while (!entry.records.empty() &&
         (entry.records.size() >= kMaxRecordsOfKey || entry.bytes > share)) {
    entry.bytes -= RecordBytes(entry.records.front());
    entry.records.pop_front();
  }
  entry.records.push_back(std::move(record));
}

void History::Evict() {
  Group& group = others_.entries.empty() || failing_.bytes > budget_ / 4 * 3 ? failing_ : others_;
  group.bytes -= group.entries.front().bytes;
  by_key_.erase(group.entries.front().key);
  group.entries.pop_front();
}

}  // namespace davit::plugin
