// Compares a projection with the table, before any object is read.
#pragma once

#include <optional>

#include "host/cache/projection.h"
#include "host/protobuf/table.h"

namespace davit::protobuf {

// One of `fields` that `kind` does not have, which a newer server may.
std::optional<cache::FieldPath> FindUnknownPath(const Message& kind, const cache::FieldSet& fields);

// Whether `fields` include a time that is left out when it is unset, other than the object's own.
// Servers before 1.34 write it as null.
bool DependsOnVersion(const Message& kind, const cache::FieldSet& fields);

}  // namespace davit::protobuf
