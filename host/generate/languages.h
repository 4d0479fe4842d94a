#pragma once

#include <string>

#include "host/generate/declarations.h"

namespace davit::generate {

// A header with the types in that namespace. Throws base::StatusError if it is no namespace's name.
std::string WriteCpp(const Declarations& declarations, const std::string& name_space);

// The content of a module, which also suits include!.
std::string WriteRust(const Declarations& declarations);

}  // namespace davit::generate
