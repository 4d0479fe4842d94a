#include "host/base/duration.h"
#include "tests/fuzz/fuzzing.h"

namespace davit::test {

void Fuzz(std::string_view input) {
  const auto duration = base::ParseDuration(input);
  if (!duration) return Require(!duration.error().message.empty(), "a refusal has a cause");
  Require(input.starts_with('-') || duration->count() >= 0, "a long duration does not wrap around");
  const auto again = base::ParseDuration(base::FormatDuration(*duration));
  Require(again && *again == *duration, "a duration reads back as itself");
}

}  // namespace davit::test
