#pragma once

#include <list>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "host/base/clock.h"
#include "host/base/token_bucket.h"

namespace davit::plugin {

struct Event {
  std::string api_version;
  std::string kind;
  std::string name_space;
  std::string name;
  std::string uid;
  std::string type;
  std::string reason;
  std::string message;
};

// The Event object that records repeats of one event.
struct EventSeries {
  std::string name;  // Empty until the object is created.
  std::string first_time;
  int count = 0;
};

// Deduplicates, aggregates and rate-limits Events by client-go's rules.
//
// Threading: not synchronized.
class EventCorrelator {
 public:
  // `clock` must outlive it.
  explicit EventCorrelator(const base::Clock& clock) : clock_(clock) {}

  // Counts the Event, and may rewrite its message. Null if it is not to be sent; otherwise valid
  // until the next call.
  EventSeries* Observe(Event& event);

 private:
  template <typename Value>
  class LruCache {
   public:
    Value& operator[](const std::string& key) {
      constexpr size_t kCapacity = 4096;
      if (const auto known = index_.find(key); known != index_.end()) {
        order_.splice(order_.end(), order_, known->second);
      } else {
        if (index_.size() == kCapacity) {
          index_.erase(order_.front().first);
          order_.pop_front();
        }
        order_.emplace_back().first = key;
        index_.emplace(key, std::prev(order_.end()));
      }
      return order_.back().second;
    }

   private:
    using Order = std::list<std::pair<std::string, Value>>;
    Order order_;
    std::unordered_map<std::string, typename Order::iterator> index_;
  };

  struct Similar {
    std::set<size_t> messages;
    base::TimePoint last;
  };

  const base::Clock& clock_;
  LruCache<Similar> similar_;
  LruCache<EventSeries> series_;
  LruCache<std::optional<base::TokenBucket>> rate_limiters_;
};

}  // namespace davit::plugin
