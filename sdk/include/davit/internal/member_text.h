#pragma once

#include <optional>
#include <string_view>

#include "davit/json.h"

namespace davit::internal {

// The place of the quote that ends a string, or the end of `text`.
inline size_t StringEnd(std::string_view text, size_t at) {
  while (at < text.size()) {
    at += PlainPrefix(text.substr(at));
    if (at == text.size() || text[at] == '"') return at;
    at += 2;
  }
  return text.size();
}

// One member's value in a JSON object that the host has checked: empty if it is absent, and nothing
// if it takes a parser to tell.
[[gnu::noinline]] inline std::optional<std::string_view> MemberText(std::string_view object,
                                                                    std::string_view name) {
  if (!object.starts_with('{')) return std::nullopt;
  std::string_view found;
  std::string_view current_name;
  size_t value_at = 0;  // 0 until a member's colon.
  for (size_t at = 1, depth = 1; at < object.size(); ++at) {
    const char c = object[at];
    if (c == '"') {
      const size_t start = at + 1;
      at = StringEnd(object, start);
      if (value_at != 0) continue;
      current_name = object.substr(start, at - start);
      if (current_name.find('\\') != std::string_view::npos) return std::nullopt;
    } else if (c == ':' && value_at == 0) {
      value_at = at + 1;
    } else if (depth == 1 && (c == ',' || c == '}')) {
      if (value_at != 0 && current_name == name) found = object.substr(value_at, at - value_at);
      value_at = 0;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if (c == '}' || c == ']') {
      --depth;
    }
  }
  return found;
}

}  // namespace davit::internal
