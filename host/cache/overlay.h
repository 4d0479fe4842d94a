#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "host/base/clock.h"
#include "host/cache/store.h"

namespace davit::cache {

// One subscriber's writes that the store does not show yet, so that it can read them back.
//
// Throughout, `reached` is the resource version up to which the store is complete.
// Threading: not synchronized.
class Overlay {
 public:
  struct Write {
    // What to show until the store reaches `version`. Null shows nothing.
    ObjectPtr object;
    std::string version;  // Empty if the server did not say.
    // An object that is gone, to be hidden for as long as the store has it.
    std::string deleted_uid;
    std::uint64_t lists_begun = 0;
    base::TimePoint time;
  };

  // A key that reads differently from what the store has. Either side may be null.
  struct Difference {
    ObjectPtr stored;
    ObjectPtr shown;
  };

  void Record(const std::string& key, Write write, const Store& store, std::string_view reached);

  ObjectPtr Resolve(std::string_view key, ObjectPtr stored, std::string_view reached) const;
  std::vector<Difference> Differences(const Store& store, std::string_view reached) const;

  // The watch has delivered `change`.
  void Observe(const Change& change, const Store& store, std::string_view reached);
  // A consistent list is in the store, and it holds every write made before it began.
  void ForgetBeforeList(std::uint64_t list_number);
  // Drops what the watch has passed or will never deliver.
  void Sweep(const Store& store, std::string_view reached, base::TimePoint now);

  bool empty() const { return writes_.empty(); }

 private:
  std::map<std::string, Write, std::less<>> writes_;
};

}  // namespace davit::cache
