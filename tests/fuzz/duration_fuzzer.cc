#include "davit/times.h"
#include "tests/fuzz/fuzzing.h"

namespace davit::test {

void Fuzz(std::string_view input) {
  const auto duration = ParseDuration(input);
  if (!duration) return;
  Require(input.starts_with('-') || duration->count() >= 0, "a long duration does not wrap around");
  const auto again = ParseDuration(FormatDuration(*duration));
  Require(again && *again == *duration, "a duration reads back as itself");
}

}  // namespace davit::test
