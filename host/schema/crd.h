#pragma once

#include <vector>

#include "host/schema/schema.h"
#include "host/yaml/yaml.h"

namespace davit::schema {

// A kind for each served version of each CRD, with the stored version first. `documents` is of the
// dialect kDocuments. Throws base::StatusError, which gives the place of the fault.
std::vector<Kind> ReadCrdKinds(const yaml::YamlNode& documents);

}  // namespace davit::schema
