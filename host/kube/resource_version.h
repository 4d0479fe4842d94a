#pragma once

#include <algorithm>
#include <string_view>

namespace davit::kube {

inline bool IsOrderedVersion(std::string_view version) {
  return !version.empty() &&
         std::ranges::all_of(version, [](char c) { return c >= '0' && c <= '9'; });
}

// Versions of one resource compare as decimal integers of any length. Any other text is neither
// before nor after anything.
inline bool VersionBefore(std::string_view a, std::string_view b) {
  if (!IsOrderedVersion(a) || !IsOrderedVersion(b)) return false;
  return a.size() != b.size() ? a.size() < b.size() : a < b;
}

inline bool VersionReached(std::string_view current, std::string_view wanted) {
  return current == wanted || VersionBefore(wanted, current);
}

}  // namespace davit::kube
