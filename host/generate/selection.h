#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/cache/field_path.h"
#include "host/schema/schema.h"

namespace davit::generate {

// A kind to generate a type for.
struct Selection {
  schema::Kind kind;                      // Its schema has only the selected fields.
  std::optional<cache::FieldSet> fields;  // Nothing for the whole object.
  std::string type_name;                  // Empty unless the user chose one.
};

// One for each of `arguments`, which are those of --kind, and one for each kind of a CRD that none
// of them names. Throws base::StatusError.
std::vector<Selection> SelectKinds(const std::vector<schema::Kind>& custom,
                                   const std::vector<std::string>& arguments);

}  // namespace davit::generate
