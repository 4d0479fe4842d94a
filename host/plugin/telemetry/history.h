#pragma once

#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "host/base/mutex.h"
#include "host/plugin/telemetry/trigger.h"

namespace davit::plugin {

// One attempt to change something.
struct WriteRecord {
  std::string verb;
  std::string target;  // Such as "deployments.apps/scale shop/web", or another server's HOST:PORT.
  Paths fields;
  int code = 0;  // The HTTP status; 0 if there is none.
  // Empty but in a dry run, where it is a constant that says what would have happened.
  std::string_view dry_run;
};

struct ReconcileRecord {
  static constexpr size_t kMaxWrites = 100;

  std::string controller;
  Trigger trigger;
  base::TimePoint began;
  base::Duration waited{};
  base::Duration ran{};
  std::string_view result;             // A constant.
  std::optional<bool> failed = false;  // Nothing if it was interrupted.
  std::string message;
  std::vector<WriteRecord> writes;
  size_t more_writes = 0;
};

// The last reconciles of one plugin's keys, in a fixed amount of memory. The key that ran longest
// ago goes first. Keys whose last reconcile failed go only when they take most of the room.
// Thread-safe.
class History {
 public:
  static constexpr size_t kDefaultBytes = size_t{1} << 20U;
  static constexpr size_t kMaxRecordsOfKey = 10;

  explicit History(size_t budget) : budget_(budget) {}

  bool enabled() const { return budget_ > 0; }
  void Add(const std::string& key, ReconcileRecord record);
  // Newest first.
  std::vector<ReconcileRecord> Of(std::string_view key) const;

 private:
  struct Entry {
    std::string key;
    std::list<ReconcileRecord> records;  // Oldest first.
    size_t bytes = 0;
    bool failing = false;
  };
  // The key that ran last is at the back.
  struct Group {
    std::list<Entry> entries;
    size_t bytes = 0;
  };

  Group& GroupOf(const Entry& entry) REQUIRES(mutex_) { return entry.failing ? failing_ : others_; }
  void Append(Entry& entry, ReconcileRecord record) const;
  void Evict() REQUIRES(mutex_);

  const size_t budget_;
  mutable base::Mutex mutex_;
  Group failing_ GUARDED_BY(mutex_);
  Group others_ GUARDED_BY(mutex_);
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_key_ GUARDED_BY(mutex_);
};

}  // namespace davit::plugin
