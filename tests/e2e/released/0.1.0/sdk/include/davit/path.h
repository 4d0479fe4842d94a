#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "davit/error.h"

namespace davit {

// The place of a field in an object, written as text or as a list of keys:
//
//   "spec.containers[*].image"
//   "spec.containers[0].image"
//   R"(metadata.labels["a.b/c"])"
//   {"metadata", "labels", key}       // Keys are taken as they are.
//
// Malformed text throws BadRequest.
class Path {
 public:
  Path() = default;
  Path(const char* text) { Parse(text); }
  Path(const std::string& text) { Parse(text); }
  Path(std::initializer_list<std::string_view> keys) : keys_(keys.begin(), keys.end()) {}

  [[nodiscard]] const std::vector<std::string>& keys() const { return keys_; }

  [[nodiscard]] Path Child(std::string key) const {
    Path child = *this;
    child.keys_.push_back(std::move(key));
    return child;
  }

  [[nodiscard]] std::string ToString() const {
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

  bool operator==(const Path&) const = default;

 private:
  void Parse(std::string_view text) {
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

  bool TakeName(std::string_view& rest) {
    if (!keys_.empty()) {
      if (rest.front() != '.') return false;
      rest.remove_prefix(1);
    }
    const std::string_view name = rest.substr(0, rest.find_first_of(".[]\""));
    keys_.emplace_back(name);
    rest.remove_prefix(name.size());
    return !name.empty();
  }

  bool TakeBracketed(std::string_view& rest) {
    const bool quoted = rest.starts_with("[\"");
    const std::string_view closer = quoted ? "\"]" : "]";
    const size_t end = rest.find(closer, closer.size());
    if (end == std::string_view::npos) return false;
    const std::string_view key = rest.substr(closer.size(), end - closer.size());
    keys_.emplace_back(key);
    rest.remove_prefix(end + closer.size());
    return quoted || key == "*" ||
           (!key.empty() && key.find_first_not_of("0123456789") == std::string_view::npos);
  }

  std::vector<std::string> keys_;
};

}  // namespace davit
