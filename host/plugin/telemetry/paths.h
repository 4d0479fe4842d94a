// Names the fields of a change, and never their values.
#pragma once

#include <string>
#include <vector>

#include "host/json/json_view.h"

namespace davit::plugin {

// Such as spec.containers[0].image or metadata.labels["a.b/c"]. Past kMaxPaths, the last is "...".
// The fields that identify an object, and those that change with every write, are left out.
using Paths = std::vector<std::string>;
inline constexpr size_t kMaxPaths = 40;

// Where the two differ. An array that is new, or whose length differs, is one path.
Paths ChangedPaths(json::JsonView before, json::JsonView after);
// What a request's body sets or removes. It is an object, or the array of a JSON patch.
Paths WrittenPaths(json::JsonView body);

}  // namespace davit::plugin
