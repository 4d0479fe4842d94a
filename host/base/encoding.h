#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace davit::base {

std::string Base64Encode(std::string_view bytes);
// Ignores white space.
std::optional<std::string> Base64Decode(std::string_view text);
// Escapes every byte but RFC 3986's unreserved ones.
std::string PercentEncode(std::string_view text);
void AppendPercentEncoded(std::string& out, std::string_view text);
std::string Sha256Hex(std::string_view bytes);

// 2030-01-01T00:00:00Z, and the same with exactly six decimals.
std::string FormatTime(std::chrono::system_clock::time_point time);
std::string FormatMicroTime(std::chrono::system_clock::time_point time);

}  // namespace davit::base
