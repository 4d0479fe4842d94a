#pragma once

#include <string>

#include "host/json/json_view.h"

namespace davit::plugin {

// The JSON patch (RFC 6902) that makes the changes from `before` to `after` in `original`. `before`
// is `original` as a plugin sees it: it may lack members, or spell values otherwise, but its arrays
// have the same items. What it lacks is never removed. Empty if there is no change.
std::string DeriveJsonPatch(json::JsonView original, json::JsonView before, json::JsonView after);

}  // namespace davit::plugin
