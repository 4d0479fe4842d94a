// Recognises common typing, pasting and merging mistakes, so that an error can name its cause. No
// result quotes the text, which may be a secret.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace davit::yaml {

struct YamlTypo {
  size_t offset;
  std::string cause;
};

// In a scalar that was refused: an invisible or look-alike character, or a // comment.
std::optional<YamlTypo> FindTypoInValue(std::string_view text);

// In text where `key: value` or `- item` was expected: those, and a missing space.
std::optional<YamlTypo> FindTypoInKey(std::string_view text);

// In a line near a syntax error, leaving aside its quoted strings and its comment.
std::optional<YamlTypo> FindTypoInLine(std::string_view line);

// One of the two lines that Git puts around a conflict.
bool IsConflictMarker(std::string_view line);

inline constexpr std::string_view kConflictCause =
    "this is a Git conflict marker; finish the merge";
inline constexpr std::string_view kCommentCause = "a comment begins with #, not // or /*";

}  // namespace davit::yaml
