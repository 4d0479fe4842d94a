#pragma once

#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "host/base/clock.h"
#include "host/cache/object.h"

namespace davit::plugin {

struct Letter {
  size_t watch = 0;
  cache::Change change;
};

// Changes on their way to one plugin's handlers, oldest first. Those to one object are folded, so a
// slow plugin may skip states but holds up nobody. Thread-safe, with one reader.
class Mailbox {
 public:
  static constexpr size_t kMaxDeletes = 100'000;

  // `clock` must outlive the mailbox.
  explicit Mailbox(const base::Clock& clock, size_t max_deletes = kMaxDeletes)
      : clock_(clock), max_deletes_(max_deletes) {}

  // False if a delete is dropped because too many wait.
  bool Post(Letter letter);
  // Puts letters from a predecessor's mailbox before all others.
  void PostFirst(const std::vector<Letter>& letters);

  // The next letter, which is owed one Settle.
  std::optional<Letter> Take();
  // A letter that was not handled is given again after a backoff of at least `rest`. Until then it
  // holds back later ones of its key, and no others.
  void Settle(bool handled, base::Duration rest = {});
  // Until a held letter is due.
  std::optional<base::Duration> NextRetry() const;

  // Whether adds of what the caches first held are still to be tried.
  bool HasInitial() const;
  // Forgets adds and updates, before a replay for a new process.
  void KeepOnlyDeletes();
  // With the one being handled.
  std::vector<Letter> PendingDeletes() const;

 private:
  using Letters = std::list<Letter>;

  struct Held {
    Letters letters;
    int failures = 0;
  };

  void Count(const Letter& letter, int step);
  void Hold(Held& held, Letter letter);

  const base::Clock& clock_;
  const size_t max_deletes_;
  mutable std::mutex mutex_;
  Letters letters_;
  // The add or update in `letters_` into which the next change of an object folds.
  std::unordered_map<std::string, Letters::iterator> foldable_;
  std::map<std::string, Held> held_;  // By watch and key.
  std::multimap<base::TimePoint, std::string> retries_;
  std::optional<Letter> taken_;
  size_t initial_ = 0;
  size_t deletes_ = 0;  // Wherever they wait, until they are handled.
};

}  // namespace davit::plugin
