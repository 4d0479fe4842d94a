// What the API server does to a custom resource, given its version's openAPIV3Schema.
#pragma once

#include <string>
#include <vector>

#include "davit/error.h"
#include "davit/json.h"

namespace davit::testing {

// Removes the fields that the schema does not have, and returns their paths.
std::vector<std::string> Prune(Json& object, const Json& schema);

// Removes the nulls that the schema does not allow, and then fills in its defaults.
void ApplyDefaults(Json& object, const Json& schema);

// Checks required fields, types and enums.
std::vector<StatusCause> Validate(const Json& object, const Json& schema);

}  // namespace davit::testing
