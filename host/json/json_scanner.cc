#include "host/json/json_scanner.h"

#include <array>
#include <cctype>

#include "host/base/utf8.h"

namespace davit::json {
namespace {

// The containers that are open around a scanner. Without recursion, skipping stays one tight loop.
class Nesting {
 public:
  Nesting(JsonScanner& scanner, int outer_depth) : scanner_(scanner), outer_depth_(outer_depth) {}

  bool empty() const { return open_ == 0; }

  // Steps over a bracket, and on to the next value.
  bool Enter(char opener) {
    if (outer_depth_ + open_ >= kMaxJsonDepth) return scanner_.Fail(ScanFault::kTooDeep);
    scanner_.Accept(opener);
    const char closer = opener == '{' ? '}' : ']';
    if (scanner_.Accept(closer)) return Advance();
    closers_[open_++] = closer;
    return SkipName();
  }

  // After a value: steps on to the next, leaving each container that ends before it.
  bool Advance() {
    for (; open_ > 0; --open_) {
      if (scanner_.Accept(',')) return SkipName();
      if (!scanner_.Expect(closers_[open_ - 1])) return false;
    }
    return true;
  }

 private:
  bool SkipName() {
    std::string_view name;
    return closers_[open_ - 1] != '}' || scanner_.Name(name);
  }

  JsonScanner& scanner_;
  const int outer_depth_;
  int open_ = 0;
  std::array<char, kMaxJsonDepth> closers_;
};

}  // namespace

[[gnu::flatten]] bool JsonScanner::SkipValue(int depth) {
  Nesting nesting(*this, depth);
  do {
    const char first = Peek();
    bool stepped = false;
    if (first == '"') {
      stepped = SkipString() && nesting.Advance();
    } else if (first == '{' || first == '[') {
      stepped = nesting.Enter(first);
    } else if (first == 't' || first == 'f') {
      stepped = SkipWord(first == 't' ? "true" : "false") && nesting.Advance();
    } else {
      stepped = (first == 'n' ? SkipWord("null") : SkipNumber()) && nesting.Advance();
    }
    if (!stepped) return false;
  } while (!nesting.empty());
  return true;
}

[[gnu::noinline]] bool JsonScanner::SkipRestOfString() {
  while (at_ != end_) {
    const auto byte = static_cast<unsigned char>(*at_);
    if (byte == '"') {
      ++at_;
      return true;
    }
    if (byte == '\\') {
      if (!SkipEscape()) return false;
      SkipPlainBytes();
    } else if (byte >= 0x80) {
      const size_t length = base::Utf8SequenceLength({at_, end_});
      if (length == 0) return Fail(end_ - at_ < 4 ? ScanFault::kIncomplete : ScanFault::kMalformed);
      at_ += length;
      SkipPlainBytes();
    } else if (byte < ' ') {
      return Fail(ScanFault::kMalformed);
    } else {
      ++at_;
    }
  }
  return Unexpected();
}

bool JsonScanner::SkipEscape() {
  if (++at_ == end_) return Unexpected();
  const char letter = *at_;
  if (std::string_view(R"("\/bfnrtu)").find(letter) == std::string_view::npos) return Unexpected();
  ++at_;
  if (letter != 'u') return true;
  for (int i = 0; i < 4; ++i, ++at_) {
    if (at_ == end_ || std::isxdigit(static_cast<unsigned char>(*at_)) == 0) return Unexpected();
  }
  return true;
}

bool JsonScanner::SkipDigits() {
  const char* const start = at_;
  while (at_ != end_ && *at_ >= '0' && *at_ <= '9') ++at_;
  return at_ != start || Unexpected();
}

bool JsonScanner::SkipNumber() {
  const auto take = [this](char one, char other) {
    if (at_ == end_ || (*at_ != one && *at_ != other)) return false;
    ++at_;
    return true;
  };
  take('-', '-');
  if (!take('0', '0') && !SkipDigits()) return false;
  if (take('.', '.') && !SkipDigits()) return false;
  if (!take('e', 'E')) return true;
  take('+', '-');
  return SkipDigits();
}

bool JsonScanner::SkipWord(std::string_view word) {
  for (const char c : word) {
    if (at_ == end_ || *at_ != c) return Unexpected();
    ++at_;
  }
  return true;
}

}  // namespace davit::json
