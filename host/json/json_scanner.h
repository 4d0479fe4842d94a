#pragma once

#include <cstring>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace davit::json {

inline constexpr int kMaxJsonDepth = 256;

enum class ScanFault { kNone, kIncomplete, kMalformed, kTooDeep };

// A cursor that validates JSON as it advances, and copies nothing. Skipped values are checked as
// strictly as kept ones. A step that returns false has set fault(); do not use the scanner further.
class JsonScanner {
 public:
  explicit JsonScanner(std::string_view text) : at_(text.data()), end_(at_ + text.size()) {}

  const char* position() const { return at_; }
  ScanFault fault() const { return fault_; }

  // The next byte that is not white space, or NUL at the end.
  char Peek() {
    for (; at_ != end_; ++at_) {
      const char c = *at_;
      if (c > ' ' || (c != ' ' && c != '\n' && c != '\t' && c != '\r')) [[likely]] {
        return c;
      }
    }
    return '\0';
  }

  bool AtEnd() { return Peek() == '\0' && at_ == end_; }

  // Steps over `c` if it comes next. Not finding it is no fault.
  bool Accept(char c) {
    if (Peek() != c) return false;
    ++at_;
    return true;
  }

  bool Expect(char c) { return Accept(c) || Unexpected(); }

  // Steps over a member's name and its colon. `quoted` is the name as written.
  bool Name(std::string_view& quoted) {
    if (Peek() != '"') return Unexpected();
    const char* const start = at_;
    if (!SkipString()) return false;
    quoted = {start, at_};
    return Expect(':');
  }

  // Steps over one value that lies inside `depth` containers.
  bool Value(std::string_view& text, int depth) {
    Peek();
    const char* const start = at_;
    if (!SkipValue(depth)) return false;
    text = {start, at_};
    return true;
  }

  bool SkipValue(int depth);

  bool Fail(ScanFault fault) {
    fault_ = fault;
    return false;
  }

 private:
  bool Unexpected() { return Fail(at_ == end_ ? ScanFault::kIncomplete : ScanFault::kMalformed); }

  // Steps towards the next byte of a string that is not plain ASCII. It may stop short of it.
  void SkipPlainBytes() {
#ifdef __SSE2__
    const char* at = at_;
    for (; end_ - at >= 16; at += 16) {
      __m128i bytes;
      std::memcpy(&bytes, at, sizeof bytes);
      // The signed comparison catches control characters and non-ASCII bytes at once.
      const __m128i special = _mm_or_si128(_mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
                                                        _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\'))),
                                           _mm_cmplt_epi8(bytes, _mm_set1_epi8(' ')));
      if (const int mask = _mm_movemask_epi8(special); mask != 0) {
        at += __builtin_ctz(static_cast<unsigned>(mask));
        break;
      }
    }
    at_ = at;
#endif
  }

  // Nearly all of an object's bytes are in short ASCII strings, so those are the inline case.
  bool SkipString() {
    ++at_;
    SkipPlainBytes();
    if (at_ == end_ || *at_ != '"') [[unlikely]] {
      return SkipRestOfString();
    }
    ++at_;
    return true;
  }

  bool SkipRestOfString();
  bool SkipEscape();
  bool SkipNumber();
  bool SkipDigits();
  bool SkipWord(std::string_view word);

  const char* at_;
  const char* end_;
  ScanFault fault_ = ScanFault::kNone;
};

}  // namespace davit::json
