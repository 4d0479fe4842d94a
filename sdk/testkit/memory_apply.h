// Server-side apply for one manager, with no schema. A list whose items all have a different uid,
// mountPath or name is merged by that; a nodeSelector, a selector and any other list are one value.
#pragma once

#include <string>

#include "davit/json.h"

namespace davit::testing {

// `stored`, which may be null, with `applied` merged in, less what only the last apply had.
Json MergeApplied(const Json& stored, const Json& applied, const std::string& manager);

// The managedFields of `before`, less the fields that differ in `after`. Null if none are left.
Json ManagedFieldsAfterUpdate(const Json& before, const Json& after);

}  // namespace davit::testing
