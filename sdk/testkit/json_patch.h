#pragma once

#include "davit/json.h"

namespace davit::testing {

// Applies the operations of RFC 6902. Throws Invalid if one cannot be carried out.
Json ApplyJsonPatch(Json document, const Json& operations);

}  // namespace davit::testing
