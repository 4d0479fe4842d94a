#pragma once

#include <stop_token>
#include <string>

#include "host/oci/repository.h"

namespace davit::oci {

// The plugin's file from the artifact, or from an index's artifact for this machine. Every digest
// on the way is checked. Throws base::StatusError.
std::string PullPlugin(const Registries& registries, const Reference& reference,
                       const std::stop_token& cancel);

}  // namespace davit::oci
