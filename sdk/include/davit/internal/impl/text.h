#pragma once

#include "davit/internal/inline.h"
#include "davit/text.h"

namespace davit {

namespace internal {

// Letters and digits, with any of `inner` between them.
inline bool IsWord(std::string_view text, bool upper_case, std::string_view inner) {
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool plain =
        (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || (upper_case && c >= 'A' && c <= 'Z');
    if (!plain && (i == 0 || i + 1 == text.size() || inner.find(c) == std::string_view::npos)) {
      return false;
    }
  }
  return !text.empty();
}

DAVIT_INLINE size_t Utf8Length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return 1;
  const size_t length = lead < 0xe0 ? 2 : (lead < 0xf0 ? 3 : 4);
  if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return 0;
  uint32_t code = lead & (0x7fU >> length);
  for (const char c : text.substr(1, length - 1)) {
    if ((static_cast<unsigned char>(c) & 0xc0U) != 0x80) return 0;
    code = code << 6U | (static_cast<unsigned char>(c) & 0x3fU);
  }
  const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  return overlong || (code >= 0xd800 && code < 0xe000) || code > 0x10ffff ? 0 : length;
}

}  // namespace internal

DAVIT_INLINE std::string ToValidUtf8(std::string_view text) {
  std::string valid;
  size_t copied = 0;
  for (size_t at = 0; at < text.size();) {
    const size_t length = internal::Utf8Length(text.substr(at));
    if (length == 0) {
      valid.append(text, copied, at - copied).append("\xef\xbf\xbd");
      copied = at + 1;
    }
    at += length == 0 ? 1 : length;
  }
  valid.append(text, copied);
  return valid;
}

DAVIT_INLINE bool IsDnsLabel(std::string_view text) {
  return text.size() <= kMaxLabelLength && internal::IsWord(text, false, "-");
}

DAVIT_INLINE bool IsDnsSubdomain(std::string_view text) {
  constexpr size_t kMaxLength = 253;
  if (text.size() > kMaxLength) return false;
  for (size_t dot = text.find('.'); dot != std::string_view::npos; dot = text.find('.')) {
    if (!internal::IsWord(text.substr(0, dot), false, "-")) return false;
    text.remove_prefix(dot + 1);
  }
  return internal::IsWord(text, false, "-");
}

DAVIT_INLINE bool IsLabelValue(std::string_view text) {
  return text.empty() || (text.size() <= kMaxLabelLength && internal::IsWord(text, true, "-_."));
}

DAVIT_INLINE bool IsLabelKey(std::string_view text) {
  if (const size_t slash = text.find('/'); slash != std::string_view::npos) {
    if (!IsDnsSubdomain(text.substr(0, slash))) return false;
    text.remove_prefix(slash + 1);
  }
  return !text.empty() && IsLabelValue(text);
}

DAVIT_INLINE std::string StableHash(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex;
  for (int shift = 60; shift >= 0; shift -= 4) hex += kDigits[(hash >> shift) & 15U];
  return hex;
}

DAVIT_INLINE std::string Base64Encode(std::string_view bytes) {
  std::string text;
  uint32_t held = 0;
  unsigned bits = 0;
  for (const char c : bytes) {
    held = held << 8U | static_cast<unsigned char>(c);
    for (bits += 8; bits >= 6; bits -= 6)
      text += internal::kBase64Alphabet[held >> (bits - 6) & 63U];
  }
  if (bits > 0) text += internal::kBase64Alphabet[held << (6 - bits) & 63U];
  return text.append((4 - text.size() % 4) % 4, '=');
}

DAVIT_INLINE std::optional<std::string> Base64Decode(std::string_view lines) {
  std::string joined(lines);
  std::erase_if(joined, [](char c) { return c == '\r' || c == '\n'; });
  std::string_view text = joined;
  if (text.size() % 4 != 0) return std::nullopt;
  for (int i = 0; i < 2 && text.ends_with('='); ++i) text.remove_suffix(1);
  std::string bytes;
  uint32_t held = 0;
  unsigned bits = 0;
  for (const char c : text) {
    const size_t value = internal::kBase64Alphabet.find(c);
    if (value == std::string_view::npos) return std::nullopt;
    held = held << 6U | static_cast<uint32_t>(value);
    bits += 6;
    if (bits >= 8) {
      bits -= 8;
      bytes += static_cast<char>(held >> bits & 255U);
    }
  }
  return bytes;
}

}  // namespace davit
