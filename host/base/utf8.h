#pragma once

#include <string_view>

namespace davit::base {

// The length of the well-formed UTF-8 sequence that begins `text`, or 0.
size_t Utf8SequenceLength(std::string_view text);
bool IsUtf8(std::string_view text);

}  // namespace davit::base
