#pragma once

#include "davit/internal/inline.h"
#include "davit/path.h"

namespace davit {

DAVIT_INLINE std::vector<std::string> Path::keys() && { return std::move(keys_); }

DAVIT_INLINE bool Path::IsIndex(size_t position) const {
  return std::find(indexes_.begin(), indexes_.end(), position) != indexes_.end();
}

DAVIT_INLINE Path Path::ThroughAllItems() const {
  Path path = *this;
  for (const size_t position : std::exchange(path.indexes_, {})) path.keys_[position] = "*";
  return path;
}

DAVIT_INLINE Path Path::Child(std::string key) const {
  Path child = *this;
  child.keys_.push_back(std::move(key));
  return child;
}

DAVIT_INLINE std::string Path::ToString() const {
  std::string text;
  for (const std::string& key : keys_) {
    if (key == "*") {
      text += "[*]";
    } else if (key.empty() || key.find_first_of("./[] ") != std::string::npos) {
      text.append("[\"").append(key).append("\"]");
    } else {
      text.append(text.empty() ? "" : ".").append(key);
    }
  }
  return text;
}

DAVIT_INLINE void Path::Parse(std::string_view text) {
  std::string_view rest = text;
  while (!rest.empty()) {
    const bool taken = rest.front() == '[' ? TakeBracketed(rest) : TakeName(rest);
    if (!taken) {
      throw BadRequest(
          std::string("malformed path ")
              .append(text)
              .append(R"(: write it like spec.ports[*].name or metadata.labels["a.b/c"])"));
    }
  }
}

DAVIT_INLINE bool Path::TakeName(std::string_view& rest) {
  if (!keys_.empty()) {
    if (rest.front() != '.') return false;
    rest.remove_prefix(1);
  }
  const std::string_view name = rest.substr(0, rest.find_first_of(".[]\""));
  keys_.emplace_back(name);
  rest.remove_prefix(name.size());
  return !name.empty();
}

DAVIT_INLINE bool Path::TakeBracketed(std::string_view& rest) {
  const bool quoted = rest.starts_with("[\"");
  const std::string_view closer = quoted ? "\"]" : "]";
  const size_t end = rest.find(closer, closer.size());
  if (end == std::string_view::npos) return false;
  const std::string_view key = rest.substr(closer.size(), end - closer.size());
  keys_.emplace_back(key);
  rest.remove_prefix(end + closer.size());
  if (quoted || key == "*") return true;
  indexes_.push_back(keys_.size() - 1);
  return !key.empty() && key.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace davit
