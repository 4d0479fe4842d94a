#include "host/yaml/yaml_typos.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "host/base/byte_set.h"

namespace davit::yaml {
namespace {

constexpr size_t kNone = std::string_view::npos;

// A range of characters. UTF-8 sequences sort as their code points do.
struct OddCharacters {
  std::string_view first;
  std::string_view last;
  std::string_view name;
  std::string_view fix;
};
constexpr std::array<OddCharacters, 14> kOddCharacters = {{
    {"\u00a0", "\u00a0", "a no-break space", "use a plain space"},
    {"\u00ad", "\u00ad", "an invisible soft hyphen", "delete it"},
    {"\u2000", "\u200a", "a typographic space", "use a plain space"},
    {"\u200b", "\u200d", "a zero-width space", "delete it"},
    {"\u200e", "\u200f", "an invisible direction mark", "delete it"},
    {"\u2010", "\u2015", "an en dash or another typographic dash", "use a plain \"-\""},
    {"\u2018", "\u201f", "a curly quote", "use a straight one"},
    {"\u2022", "\u2022", "a bullet", "use a plain \"-\""},
    {"\u202f", "\u202f", "a no-break space", "use a plain space"},
    {"\u2060", "\u2060", "a zero-width space", "delete it"},
    {"\u2212", "\u2212", "a typographic minus", "use a plain \"-\""},
    {"\u3000", "\u3000", "a full-width space", "use a plain space"},
    {"\ufeff", "\ufeff", "an invisible byte order mark", "delete it"},
    {"\uff01", "\uff5e", "a full-width character", "use the ASCII one"},
}};

std::optional<YamlTypo> FindOddCharacter(std::string_view text) {
  for (size_t at = 0; at < text.size(); ++at) {
    for (const OddCharacters& odd : kOddCharacters) {
      const std::string_view character = text.substr(at, odd.first.size());
      if (character >= odd.first && character <= odd.last) {
        return YamlTypo{at, fmt::format("{} stands here; {}", odd.name, odd.fix)};
      }
    }
  }
  return std::nullopt;
}

// Not the slashes of a URL or a glob.
std::optional<YamlTypo> FindComment(std::string_view text) {
  for (size_t at = text.find('/'); at != kNone; at = text.find('/', at + 1)) {
    const bool begins_word = at == 0 || std::string_view(" \t,[]{}").find(text[at - 1]) != kNone;
    if (begins_word && (text.substr(at, 2) == "//" || text.substr(at, 2) == "/*")) {
      return YamlTypo{at, std::string(kCommentCause)};
    }
  }
  return std::nullopt;
}

std::optional<YamlTypo> FindMissingSpace(std::string_view text) {
  static constexpr base::ByteSet kWord = base::ByteSet::Alphanumeric().With("-_");
  const size_t start = std::min(text.find_first_not_of(" \t-"), text.size());
  const size_t end = start + kWord.Span(text.substr(start));
  if (end == start) return std::nullopt;
  if (start > 0 && text[start - 1] == '-') {
    return YamlTypo{start - 1, "a space is missing after \"-\""};
  }
  const std::string_view rest = text.substr(end);
  if (rest.size() > 1 && rest[0] == ':' && rest[1] > ' ' && !rest.starts_with("://")) {
    return YamlTypo{end, "a space is missing after \":\""};
  }
  if (rest.starts_with('=') || rest.starts_with(" =")) {
    return YamlTypo{end, R"(write "key: value", not "key=value")"};
  }
  return std::nullopt;
}

// Offsets stay as they are.
std::string WithoutStringsAndComment(std::string_view line) {
  std::string bare;
  char quote = 0;
  for (const char c : line) {
    if (quote == 0 && c == '#' && (bare.empty() || bare.back() == ' ')) break;
    const bool is_edge = quote == 0 ? c == '"' || c == '\'' : c == quote;
    if (is_edge) quote = quote == 0 ? c : '\0';
    bare += quote == 0 ? c : '"';
  }
  return bare;
}

}  // namespace

std::optional<YamlTypo> FindTypoInValue(std::string_view text) {
  if (auto typo = FindComment(text)) return typo;
  return FindOddCharacter(text);
}

std::optional<YamlTypo> FindTypoInKey(std::string_view text) {
  if (auto typo = FindTypoInValue(text)) return typo;
  return FindMissingSpace(text);
}

std::optional<YamlTypo> FindTypoInLine(std::string_view line) {
  if (line == "=======") return YamlTypo{0, std::string(kConflictCause)};
  const size_t first = std::min(line.find_first_not_of(" \t"), line.size());
  if (line.substr(first).starts_with("```")) {
    return YamlTypo{first, "remove this Markdown code fence"};
  }
  const std::string bare = WithoutStringsAndComment(line);
  // What follows "key: " is free text, and the item of a list may be a flag such as --a=b.
  const std::string_view key = std::string_view(bare).substr(0, bare.find(": "));
  if (auto typo = FindComment(bare)) return typo;
  if (auto typo = FindOddCharacter(bare.find_first_of("[]{}") == kNone ? key : bare)) return typo;
  return key.find("--") == kNone ? FindMissingSpace(key) : std::nullopt;
}

bool IsConflictMarker(std::string_view line) {
  return line.starts_with("<<<<<<< ") || line.starts_with(">>>>>>> ");
}

}  // namespace davit::yaml
