// Paths of fields, as a schema sees them.
#pragma once

#include <vector>

#include "host/base/result.h"
#include "host/cache/field_path.h"
#include "host/schema/schema.h"

namespace davit::schema {

// As the SDKs write it: spec.containers[*].image.
std::string FormatPath(const cache::FieldPath& path);

// Returns `path` with a "*" for each list that it steps through. An error names the first key that
// the schema lacks, and suggests another.
base::Result<cache::FieldPath> ResolvePath(const Schema& root, const cache::FieldPath& path);

// `root` with only these resolved paths. A map of which some keys are named becomes an object.
SchemaPtr Select(const SchemaPtr& root, const cache::FieldSet& fields);

}  // namespace davit::schema
