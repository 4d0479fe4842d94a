#pragma once

#include <cstddef>
#include <random>

namespace davit::test {

// The same seed gives the same throws with any standard library.
class Dice {
 public:
  explicit Dice(unsigned long seed) : engine_(seed) {}

  size_t Below(size_t limit) { return engine_() % limit; }
  bool OneIn(size_t odds) { return Below(odds) == 0; }

  template <typename Container>
  auto& Pick(Container& items) {
    return items[Below(items.size())];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace davit::test
