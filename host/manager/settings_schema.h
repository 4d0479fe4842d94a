#pragma once

#include "host/base/json_view.h"
#include "host/base/result.h"

namespace davit::manager {

// Refuses a manifest's configSchema that is outside the subset of JSON Schema which the host
// enforces, so that no rule is ignored in silence. An absent schema is fine.
base::Status CheckSchema(base::JsonView schema);

}  // namespace davit::manager
