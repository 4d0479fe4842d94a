#include "host/net/idle_connections.h"

#include <algorithm>
#include <deque>

#include "host/base/mutex.h"
#include "host/net/socket_quota.h"

namespace davit::net {
namespace {

constexpr size_t kMaxPerClient = 32;
constexpr std::int64_t kMaxPerProcess = 1024;
// Below the idle limits of the API server (90 s) and of common load balancers (50 s and more).
constexpr std::chrono::seconds kMaxIdleTime(45);

}  // namespace

struct IdleConnections::All {
  struct Entry {
    IdleConnections* owner;
    std::unique_ptr<Stream> stream;
    base::TimePoint since;
  };

  static All& Get() {
    static auto* const all = new All;  // Detached threads may outlive statics.
    return *all;
  }

  std::unique_ptr<Stream> Remove(const std::deque<Entry>::iterator& entry) REQUIRES(mutex) {
    --entry->owner->count_;
    std::unique_ptr<Stream> stream = std::move(entry->stream);
    entries.erase(entry);
    return stream;
  }

  const std::int64_t capacity = std::min(DescriptorLimit() / 8, kMaxPerProcess);
  base::Mutex mutex;
  std::deque<Entry> entries GUARDED_BY(mutex);  // Oldest first.
};

std::unique_ptr<Stream> IdleConnections::Take() {
  std::unique_ptr<Stream> stream = TakeNewest();
  while (stream && !stream->IsQuiet()) stream = TakeNewest();
  return stream;
}

std::unique_ptr<Stream> IdleConnections::TakeNewest() {
  const base::TimePoint oldest_usable = base::SystemClock().Now() - kMaxIdleTime;
  All& all = All::Get();
  const base::MutexLock lock(all.mutex);
  while (!all.entries.empty() && all.entries.front().since < oldest_usable) {
    all.Remove(all.entries.begin());
  }
  if (count_ == 0) return nullptr;
  const auto newest =
      std::ranges::find(all.entries.rbegin(), all.entries.rend(), this, &All::Entry::owner);
  return all.Remove(std::prev(newest.base()));
}

void IdleConnections::Keep(std::unique_ptr<Stream> stream) {
  All& all = All::Get();
  const base::MutexLock lock(all.mutex);
  all.entries.push_back({this, std::move(stream), base::SystemClock().Now()});
  if (++count_ > kMaxPerClient) {
    all.Remove(std::ranges::find(all.entries, this, &All::Entry::owner));
  } else if (std::ssize(all.entries) > all.capacity) {
    all.Remove(all.entries.begin());
  }
}

void IdleConnections::Clear() {
  All& all = All::Get();
  const base::MutexLock lock(all.mutex);
  std::erase_if(all.entries, [this](const All::Entry& entry) { return entry.owner == this; });
  count_ = 0;
}

}  // namespace davit::net
