#pragma once

#include <string_view>

#include "davit/text.h"

namespace davit::base {

// The length of the well-formed UTF-8 sequence that begins `text`, or 0.
inline size_t Utf8SequenceLength(std::string_view text) {
  return text.empty() ? 0 : internal::Utf8Length(text);
}

inline bool IsUtf8(std::string_view text) {
  while (const size_t length = Utf8SequenceLength(text)) text.remove_prefix(length);
  return text.empty();
}

}  // namespace davit::base
