#pragma once

#include <array>
#include <string_view>

namespace davit::base {

// A set of bytes, built at compile time. A membership test is one table look-up.
class ByteSet {
 public:
  static constexpr ByteSet Range(unsigned char first, unsigned char last) {
    return ByteSet().WithRange(first, last);
  }
  static constexpr ByteSet Alphanumeric() {
    return Range('0', '9').WithRange('A', 'Z').WithRange('a', 'z');
  }

  constexpr ByteSet With(std::string_view bytes) const { return Marking(bytes, true); }
  constexpr ByteSet Without(std::string_view bytes) const { return Marking(bytes, false); }

  // How many bytes at the start of `text` are in the set.
  constexpr size_t Span(std::string_view text) const {
    size_t span = 0;
    while (span < text.size() && members_[static_cast<unsigned char>(text[span])]) ++span;
    return span;
  }
  constexpr bool HasAllOf(std::string_view text) const { return Span(text) == text.size(); }

 private:
  constexpr ByteSet WithRange(unsigned char first, unsigned char last) const {
    ByteSet set = *this;
    for (size_t byte = first; byte <= last; ++byte) set.members_.at(byte) = true;
    return set;
  }
  constexpr ByteSet Marking(std::string_view bytes, bool member) const {
    ByteSet set = *this;
    for (const char byte : bytes) set.members_.at(static_cast<unsigned char>(byte)) = member;
    return set;
  }

  std::array<bool, 256> members_{};
};

}  // namespace davit::base
