// Objects and projections that follow from a schema and a seed.
#pragma once

#include <random>

#include "davit/json.h"
#include "host/cache/field_path.h"
#include "host/schema/schema.h"

namespace davit::test {

class Seeded {
 public:
  explicit Seeded(unsigned seed) : engine_(seed) {}

  // Each field is set with that chance, also to zero or to an empty string. The value has the right
  // types, but would not pass validation.
  Json Value(const schema::Schema& schema, int percent);
  cache::FieldSet Fields(const schema::Schema& schema);

 private:
  size_t Below(size_t limit) { return engine_() % limit; }
  Json OneOf(const std::vector<Json>& choices) { return choices[Below(choices.size())]; }

  std::mt19937 engine_;
};

}  // namespace davit::test
