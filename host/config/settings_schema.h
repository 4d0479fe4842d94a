#pragma once

#include "host/base/result.h"
#include "host/json/json_view.h"

namespace davit::config {

// Refuses a manifest's configSchema that is outside the subset of JSON Schema which the host
// enforces, so that no rule is ignored in silence. An absent schema is fine.
base::Status CheckSchema(json::JsonView schema);

}  // namespace davit::config
