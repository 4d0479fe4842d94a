// The API server does not read all spellings of a JSON value alike. These choose the one that it
// reads as meant.
#pragma once

#include <string>

#include "host/json/json_view.h"

namespace davit::kube {

// A JSON patch's `test` compares bytes with the stored object as Go writes it, so this spells
// strings and numbers as Go does.
std::string JsonPatchBody(json::JsonView patch);

// An apply is read as YAML 1.1, which lacks some of JSON's escapes, and forbids or folds some
// characters. The result is JSON, but for kExplicitKey before each key that YAML finds too long.
std::string ApplyBody(json::JsonView object);

inline constexpr std::string_view kExplicitKey = "?\n";

}  // namespace davit::kube
