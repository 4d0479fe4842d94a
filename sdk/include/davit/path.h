#pragma once

#include <algorithm>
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

  [[nodiscard]] const std::vector<std::string>& keys() const& { return keys_; }
  [[nodiscard]] std::vector<std::string> keys() &&;
  // Whether the key at `position` was written as [0], [1] and so on.
  [[nodiscard]] bool IsIndex(size_t position) const;
  // With [*] for each such key.
  [[nodiscard]] Path ThroughAllItems() const;

  [[nodiscard]] Path Child(std::string key) const;

  [[nodiscard]] std::string ToString() const;

  bool operator==(const Path& other) const { return keys_ == other.keys_; }

 private:
  void Parse(std::string_view text);

  bool TakeName(std::string_view& rest);

  bool TakeBracketed(std::string_view& rest);

  std::vector<std::string> keys_;
  std::vector<size_t> indexes_;
};

}  // namespace davit

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/path.h"
#endif
