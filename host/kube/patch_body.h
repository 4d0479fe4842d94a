// Equivalent JSON texts are not all equivalent to the API server. These functions re-encode a body
// in the form that it reads correctly.
#pragma once

#include <string>

#include "host/json/json_view.h"

namespace davit::kube {

// A JSON patch's `test` compares bytes with the stored object as Go writes it, so this encodes
// strings and numbers as Go does.
std::string JsonPatchBody(json::JsonView patch);

// An apply is read as YAML 1.1, which lacks some of JSON's escapes, and forbids or folds some
// characters. The result is JSON, but for kExplicitKey before each key that YAML finds too long.
std::string ApplyBody(json::JsonView object);

inline constexpr std::string_view kExplicitKey = "?\n";

}  // namespace davit::kube
