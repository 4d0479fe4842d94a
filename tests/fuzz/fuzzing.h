#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "host/net/http.h"

namespace davit::test {

// Each target defines this. It aborts if the input shows a fault.
void Fuzz(std::string_view input);

inline void Require(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "It does not hold that %s\n", property);
  std::abort();
}

inline bool HasControlCharacter(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; });
}

// Each piece has an allocation of its own, so that reading past its end is noticed.
inline void FeedInPieces(net::BodySink& sink, std::string_view bytes, size_t piece_size) {
  for (size_t at = 0; at < bytes.size(); at += piece_size) {
    const std::string_view piece = bytes.substr(at, piece_size);
    const std::vector<char> copy(piece.begin(), piece.end());
    if (!sink.OnData({copy.data(), copy.size()})) return;
  }
}

}  // namespace davit::test

// NOLINTNEXTLINE(misc-definitions-in-headers): each target is one file.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  davit::test::Fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
