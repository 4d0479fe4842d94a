#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/plugin/abi/payload.h"

namespace davit::plugin {

// A CustomResourceDefinition.
struct Crd {
  std::string name;
  std::string json;
};

// Both check only what identifies a CRD, and throw base::StatusError.

// Reads a manifest's "crds".
std::vector<Crd> ReadCrds(const Payload& manifest);
// Reads each document of `text`, and the items of a List. `source` names the text in messages.
std::vector<Crd> ParseCrds(std::string_view text, const std::string& source);

}  // namespace davit::plugin
