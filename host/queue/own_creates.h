#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "host/base/clock.h"

namespace davit::queue {

// One state of one object.
struct Revision {
  std::string uid;
  std::string version;

  auto operator<=>(const Revision&) const = default;
};

// Tells the add of an object that a key's own run created from every other add. Only a create is
// certain to be the key's own doing: a patch that changes nothing answers with somebody else's
// version.
//
// Threading: not synchronized.
class OwnCreates {
 public:
  // Whether this add should wake the key now. While the key runs, the add may have overtaken the
  // reply to its create, so it waits for Finish.
  bool OnAdd(const std::string& key, Revision added, bool running);
  // Returns the adds that waited, and that the run did not cause.
  std::vector<Revision> Finish(const std::string& key, const std::vector<Revision>& created,
                               base::TimePoint now);

  // An add never comes if the watch does not select the object, or a relist finds it changed.
  void ForgetBefore(base::TimePoint time);

 private:
  std::map<std::string, std::vector<Revision>> waiting_;  // Only of keys that run.
  std::map<std::pair<std::string, Revision>, base::TimePoint> expected_;
};

}  // namespace davit::queue
