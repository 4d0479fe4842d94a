#pragma once

#include "host/base/result.h"
#include "host/json/json_view.h"

namespace davit::config {

// Rejects a configSchema outside the subset of JSON Schema that the host enforces, so that no rule
// is silently ignored. An absent schema is valid.
base::Status CheckSchema(json::JsonView schema);

}  // namespace davit::config
