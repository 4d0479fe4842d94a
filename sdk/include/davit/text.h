// Kubernetes' rules for names, and the encodings that its objects use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace davit {

// The longest label value, DNS label, and label key after its prefix.
inline constexpr size_t kMaxLabelLength = 63;

namespace internal {

inline constexpr std::string_view kBase64Alphabet =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

// The length of the well-formed UTF-8 sequence that starts `text`, or 0. `text` is not empty.
size_t Utf8Length(std::string_view text);

}  // namespace internal

// Replaces each byte that is not UTF-8, which the host refuses in an object, by U+FFFD.
std::string ToValidUtf8(std::string_view text);

// A Namespace's name.
bool IsDnsLabel(std::string_view text);

// The name of most objects, and a label key's prefix.
bool IsDnsSubdomain(std::string_view text);

bool IsLabelValue(std::string_view text);

// "name" or "prefix/name".
bool IsLabelKey(std::string_view text);

// 64-bit FNV-1a as 16 hex digits: the same in every version, and no defence against an attacker.
std::string StableHash(std::string_view text);

std::string Base64Encode(std::string_view bytes);

// Line breaks are skipped, as in Go.
std::optional<std::string> Base64Decode(std::string_view lines);

}  // namespace davit

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/text.h"
#endif
