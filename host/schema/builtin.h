// Kubernetes' built-in kinds, from the table in kubernetes.txt. It is read on first use.
// Thread-safe.
#pragma once

#include <vector>

#include "host/schema/schema.h"

namespace davit::schema {

std::string_view BuiltinTableText();
const std::vector<Kind>& BuiltinKinds();

// metav1.ObjectMeta.
SchemaPtr ObjectMeta();

}  // namespace davit::schema
