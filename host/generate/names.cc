#include "host/generate/names.h"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>
#include <boost/regex/pending/unicode_iterator.hpp>
#include <map>
#include <sstream>
#include <vector>

#include "host/base/text.h"

namespace davit::generate {
namespace {

bool IsUpper(char c) { return c >= 'A' && c <= 'Z'; }
bool IsLower(char c) { return c >= 'a' && c <= 'z'; }
bool IsDigit(char c) { return c >= '0' && c <= '9'; }

bool BeginsWord(std::string_view text, size_t i) {
  const auto at = [&](size_t position) { return position < text.size() ? text[position] : '\0'; };
  if (!IsUpper(text[i])) return false;
  if (!IsUpper(at(i - 1))) return true;
  // The end of an acronym, as in HTTPRoute, but not in IPs or IPv4.
  return IsLower(at(i + 1)) && (at(i + 1) != 's' || IsLower(at(i + 2))) &&
         (at(i + 1) != 'v' || !IsDigit(at(i + 2)));
}

// There is at least one, and the first begins with a letter.
std::vector<std::string> Words(std::string_view text) {
  static const std::map<char, const char*> kSymbols = {
      {'!', "not"}, {'*', "all"}, {'<', "less"}, {'=', "equal"}, {'>', "greater"}, {'~', "match"}};
  std::vector<std::string> words(1);
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool in_word = IsUpper(c) || IsLower(c) || IsDigit(c);
    if (!in_word || BeginsWord(text, i)) words.emplace_back();
    if (in_word) words.back() += c;
    if (kSymbols.contains(c)) words.insert(words.end() - 1, kSymbols.at(c));
  }
  std::erase(words, "");
  if (words.empty() || IsDigit(words[0][0]))
    words.insert(words.begin(), text.empty() ? "empty" : "value");
  return words;
}

}  // namespace

std::string SnakeCase(std::string_view text) {
  return base::AsciiLower(base::Join(Words(text), "_"));
}

std::string PascalCase(std::string_view text) {
  std::string name;
  for (std::string word : Words(text)) {
    if (IsLower(word[0])) word[0] = static_cast<char>(word[0] - 'a' + 'A');
    name += word;
  }
  return name;
}

std::string Singular(std::string name) {
  for (const auto& [plural, singular] : {std::pair<std::string_view, const char*>("ies", "y"),
                                         {"sses", "ss"},
                                         {"uses", "us"},
                                         {"ases", "as"},
                                         {"ches", "ch"},
                                         {"xes", "x"},
                                         {"ss", "ss"},
                                         {"us", "us"},
                                         {"s", ""}}) {
    if (name.ends_with(plural)) return name.substr(0, name.size() - plural.size()) + singular;
  }
  return name;
}

std::string Claim(const std::string& wanted, std::set<std::string>& taken) {
  std::string name = wanted;
  for (size_t number = 2; !taken.insert(name).second; ++number) {
    // Counting up from 2 each time would be quadratic for a schema with many alike names.
    if (number == 10) number += taken.size();
    name = wanted + std::to_string(number);
  }
  return name;
}

std::string Comment(std::string_view prefix, std::string_view text) {
  constexpr size_t kWidth = 100;
  std::string comment;
  std::string line;
  const auto end_line = [&] {
    // In C++, a backslash would continue the comment on the next line.
    if (line.ends_with('\\') || line.ends_with("?\?/")) line += '.';
    comment += fmt::format("{}{}\n", prefix, std::exchange(line, ""));
  };
  bool after_blank_line = false;
  std::istringstream lines{std::string(text)};
  for (std::string source; std::getline(lines, source);) {
    std::istringstream words(source);
    std::string word;
    if (!(words >> word)) {
      after_blank_line = true;
      continue;
    }
    const bool new_paragraph = std::exchange(after_blank_line, false);
    if (!line.empty() && (new_paragraph || word == "*" || word == "-")) {
      end_line();
      if (new_paragraph) end_line();
    }
    do {
      word = base::Printable(word);
      // In Rust, a fenced block would be compiled as a test.
      for (const char* fence : {"```", "~~~"}) boost::replace_all(word, fence, "'''");
      if (!line.empty() && prefix.size() + line.size() + 1 + word.size() > kWidth) end_line();
      line += " " + word;
    } while (words >> word);
  }
  if (!line.empty()) end_line();
  return comment;
}

std::string CppString(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '?') literal += '\\';
    literal += c >= ' ' && c <= '~' ? std::string(1, c)
                                    : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return literal + '"';
}

std::string RustString(std::string_view text) {
  using CodePoints = boost::u8_to_u32_iterator<std::string_view::const_iterator>;
  std::string literal = "\"";
  for (CodePoints at(text.begin()); at != CodePoints(text.end()); ++at) {
    const std::uint32_t c = *at;
    if (c == '"' || c == '\\') literal += '\\';
    literal +=
        c >= ' ' && c <= '~' ? std::string(1, static_cast<char>(c)) : fmt::format("\\u{{{:x}}}", c);
  }
  return literal + '"';
}

}  // namespace davit::generate
