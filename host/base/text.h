// Text helpers, mostly for error messages.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace davit::base {

// `text` on one line and safe for a terminal: control characters, invisible ones, and
// bytes that are not UTF-8 become escapes such as \n and \x1b.
std::string Printable(std::string_view text);

// Printable, in double quotes, and cut short if it is long.
std::string Quote(std::string_view text);

std::string Join(const std::vector<std::string>& items, std::string_view separator = ", ");

// The one of `choices` that `wrong` is probably a misspelling of.
std::optional<std::string> Nearest(std::string_view wrong, const std::vector<std::string>& choices);

// `did you mean "x"?` if one of `choices` is close to `wrong`, else `expected one of: x, y`.
std::string Suggest(std::string_view wrong, const std::vector<std::string>& choices);

std::string AsciiLower(std::string_view text);

// Nothing unless all of `text` is a number that fits in T. An integer may be given a base.
template <typename T>
std::optional<T> ParseNumber(std::string_view text, auto... base) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

}  // namespace davit::base
