#pragma once

#include <string>

#include "host/json/json_view.h"

namespace davit::yaml {

// One document in block style, in printable ASCII. YAML 1.1 and 1.2 read the same value from it.
std::string ToYaml(json::JsonView value);

}  // namespace davit::yaml
