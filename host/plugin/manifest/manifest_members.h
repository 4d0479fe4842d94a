// Checks of members that the readers of a manifest and of a watch share.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "host/plugin/abi/payload.h"

namespace davit::plugin {

// Finds unknown and repeated members. At level 1 it returns a warning for each, and from level 2 on
// it throws base::StatusError.
std::vector<std::string> CheckManifestMembers(const Payload& manifest, std::int64_t abi_level);
// The same for the request of DAVIT_OP_ADD_WATCH.
void CheckAddedWatchMembers(const Payload& request);

// RBAC reads "*" as everything, so it is refused where a plugin must name what it needs.
std::string NoWildcard(const Payload& entry, std::string_view name, bool required = false);

void RequireAtMost(const Payload& parent, std::string_view list, size_t size, size_t most);

template <typename Spec>
void RequireUniqueNames(const Payload& parent, std::string_view list,
                        const std::vector<Spec>& specs) {
  std::set<std::string_view> seen;
  for (const Spec& spec : specs) {
    if (!seen.insert(spec.name).second) parent.Fail(list, "has the name " + spec.name + " twice");
  }
}

}  // namespace davit::plugin
