#pragma once

#include "davit/internal/inline.h"
#include "davit/values.h"

namespace davit {

DAVIT_INLINE IntOrString::IntOrString(std::string text) : json_(std::move(text)) {}

DAVIT_INLINE int64_t IntOrString::Scaled(int64_t total, bool round_up) const {
  if (IsInt()) return AsInt();
  std::string_view rest = AsString();
  const std::string_view digits = internal::TakeDigits(rest);
  if (digits.empty() || digits.size() > 6 || rest != "%")
    throw Invalid(json_.Dump() + " is not a percentage");
  return (std::stoi(std::string(digits)) * total + (round_up ? 99 : 0)) / 100;
}

DAVIT_INLINE Bytes::Bytes(std::string bytes) : value(std::move(bytes)) {}

}  // namespace davit
