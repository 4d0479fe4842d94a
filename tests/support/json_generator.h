// Random JSON for property tests. The caller links RapidCheck.
#pragma once

#include <rapidcheck.h>

#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

namespace davit::test {

// The same cases on every run, unless RC_PARAMS asks for others.
inline const int kSeeded = setenv("RC_PARAMS", "seed=20301231 max_success=500", 0);

inline int AnyBelow(size_t limit) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, static_cast<int>(limit)));
}

inline std::string AnyOf(const std::vector<std::string>& choices) {
  return choices[AnyBelow(choices.size())];
}

inline std::string AnySpace() { return AnyOf({"", "", "", " ", "\t\r "}); }

inline std::string AnyScalar() {
  return AnyOf({"null", "true", "false", "0", "-12", "1.5e3", "9007199254740993", R"("")", R"("x")",
                R"("a \"quoted\" }], and a backslash \\")", R"("\u003c\n")", "\"grüße 日本 🚀\"",
                R"("a string that is longer than one vector of sixteen bytes")",
                R"("one\nthat goes on for a long while, é, after each thing\tthat is special")"});
}

inline std::string AnyJson(int depth);

// Members with distinct names from a, b and c, each followed by a comma.
inline std::string AnyMembers(int depth) {
  std::string text;
  for (const std::string& name : {AnyOf({"a", R"(\u0061)"}), std::string("b"), std::string("c")}) {
    if (AnyBelow(4) != 0) text += AnySpace() + '"' + name + "\":" + AnyJson(depth) + ",";
  }
  return text;
}

inline std::string AnyJson(int depth) {
  const int shape = depth == 0 ? 0 : AnyBelow(4);
  if (shape == 0) return AnySpace() + AnyScalar() + AnySpace();
  std::string inside = shape == 1 ? "" : AnyMembers(depth - 1);
  for (int i = shape == 1 ? AnyBelow(4) : 0; i > 0; --i) inside += AnyJson(depth - 1) + ",";
  if (!inside.empty()) inside.pop_back();
  return shape == 1 ? "[" + inside + AnySpace() + "]" : "{" + inside + AnySpace() + "}";
}

// Gives `text` to `sink` in pieces that are cut anywhere.
template <typename Sink>
void FeedInPieces(std::string_view text, Sink& sink) {
  const size_t longest = AnyBelow(2) == 0 ? 3 : 200;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, 1 + AnyBelow(longest));
    sink.OnData(piece);
    text.remove_prefix(piece.size());
  }
}

}  // namespace davit::test
