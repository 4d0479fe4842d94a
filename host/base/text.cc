#include "host/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "host/base/utf8.h"

namespace davit::base {
namespace {

// `character` is one well-formed UTF-8 sequence; those sort as their code points do.
bool IsControl(std::string_view character) {
  const auto within = [&](std::string_view low, std::string_view high) {
    return character >= low && character <= high;
  };
  // NOLINTNEXTLINE(misc-misleading-bidirectional): these are the marks to look for.
  const bool reorders = within("\xE2\x80\xA8", "\xE2\x80\xAE") ||
                        // NOLINTNEXTLINE(misc-misleading-bidirectional)
                        within("\xE2\x81\xA6", "\xE2\x81\xA9");
  const bool invisible = within("\u2000", "\u200f") || within("\u2060", "\u2064") ||
                         character == "\u00ad" || character == "\u202f" || character == "\ufeff";
  return character < " " || within("\x7F", "\xC2\xA0") || reorders || invisible;
}

size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (c == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const size_t length = Utf8SequenceLength(text);
    const std::string_view character = text.substr(0, std::max<size_t>(length, 1));
    text.remove_prefix(character.size());
    if (character == "\n") {
      out += "\\n";
    } else if (length == 0 || IsControl(character)) {
      for (const char byte : character) {
        out += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
      }
    } else {
      out += character;
    }
  }
  return out;
}

std::string Quote(std::string_view text) {
  constexpr size_t kMaxBytes = 100;
  return fmt::format("\"{}{}\"", Printable(text.substr(0, kMaxBytes)),
                     text.size() > kMaxBytes ? "..." : "");
}

std::string Join(const std::vector<std::string>& items, std::string_view separator) {
  return fmt::to_string(fmt::join(items, separator));
}

std::optional<std::string> Nearest(std::string_view wrong,
                                   const std::vector<std::string>& choices) {
  constexpr size_t kMaxCompared = 100;
  const std::string lower = AsciiLower(wrong.substr(0, kMaxCompared));
  std::optional<std::string> best;
  size_t best_distance = std::max<size_t>(2, lower.size() / 3) + 1;
  for (const std::string& choice : choices) {
    const size_t distance = EditDistance(lower, AsciiLower(choice));
    if (distance < best_distance && distance < choice.size()) {
      best = choice;
      best_distance = distance;
    }
  }
  return best;
}

std::string Suggest(std::string_view wrong, const std::vector<std::string>& choices) {
  if (const auto best = Nearest(wrong, choices))
    return fmt::format("did you mean {}?", Quote(*best));
  return choices.empty() ? "none is expected here" : "expected one of: " + Printable(Join(choices));
}

std::string AsciiLower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

}  // namespace davit::base
