#include "host/base/json_scanner.h"

#include <array>
#include <cctype>

namespace davit::base {

size_t Utf8SequenceLength(std::string_view text) {
  const auto byte = [&](size_t i) { return static_cast<unsigned char>(text[i]); };
  if (text.empty()) return 0;
  const unsigned lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const size_t length = lead < 0xE0 ? 2 : (lead < 0xF0 ? 3 : 4);
  if (text.size() < length) return 0;
  for (size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xC0U) != 0x80) return 0;
  }
  const bool overlong = (lead == 0xE0 && byte(1) < 0xA0) || (lead == 0xF0 && byte(1) < 0x90);
  const bool out_of_range = (lead == 0xED && byte(1) > 0x9F) || (lead == 0xF4 && byte(1) > 0x8F);
  return overlong || out_of_range ? 0 : length;
}

bool IsUtf8(std::string_view text) {
  while (!text.empty()) {
    const size_t length = Utf8SequenceLength(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

bool JsonScanner::SkipValue(int depth) {
  std::array<char, kMaxJsonDepth> closers;
  int open = 0;
  std::string_view name;
  while (true) {
    const char first = Peek();
    if (first == '"') {
      if (!SkipString()) return false;
    } else if (first == '{' || first == '[') {
      if (depth + open >= kMaxJsonDepth) return Fail(ScanFault::kTooDeep);
      ++at_;
      const char closer = first == '{' ? '}' : ']';
      if (!Accept(closer)) {
        closers[open++] = closer;
        if (closer == '}' && !Name(name)) return false;
        continue;
      }
    } else if (first == 't' || first == 'f' || first == 'n') {
      if (!SkipWord(first == 't' ? "true" : (first == 'f' ? "false" : "null"))) return false;
    } else if (!SkipNumber()) {
      return false;
    }

    for (; open > 0 && !Accept(','); --open) {
      if (!Expect(closers[open - 1])) return false;
    }
    if (open == 0) return true;
    if (closers[open - 1] == '}' && !Name(name)) return false;
  }
}

bool JsonScanner::SkipRestOfString() {
  while (at_ != end_) {
    const auto byte = static_cast<unsigned char>(*at_);
    if (byte == '"') {
      ++at_;
      return true;
    }
    if (byte == '\\') {
      if (!SkipEscape()) return false;
    } else if (byte >= 0x80) {
      const size_t length = Utf8SequenceLength({at_, end_});
      if (length == 0) return Fail(end_ - at_ < 4 ? ScanFault::kIncomplete : ScanFault::kMalformed);
      at_ += length;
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
  if (*at_ != 'u') {
    if (std::string_view(R"("\/bfnrt)").find(*at_) == std::string_view::npos) return Unexpected();
    ++at_;
    return true;
  }
  ++at_;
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

}  // namespace davit::base
