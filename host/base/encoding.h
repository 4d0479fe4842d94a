#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace davit::base {

// Unlike the SDK's, it ignores all white space, as a folded YAML scalar needs.
std::optional<std::string> Base64Decode(std::string_view text);

std::string Sha256Hex(std::string_view bytes);

}  // namespace davit::base
