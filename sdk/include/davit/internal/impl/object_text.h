#pragma once

#include "davit/internal/inline.h"
#include "davit/internal/object_text.h"

namespace davit::internal {

DAVIT_INLINE ObjectText::ObjectText(size_t usual_bytes) {
  text_.reserve(usual_bytes);
  text_ += '{';
}

DAVIT_INLINE ObjectText& ObjectText::Add(std::string_view name, const Json& value) {
  value.Write(Name(name));
  return *this;
}

DAVIT_INLINE ObjectText& ObjectText::AddText(std::string_view name, std::string_view value) {
  AppendQuoted(Name(name), value);
  return *this;
}

DAVIT_INLINE ObjectText& ObjectText::AddUnlessEmpty(std::string_view name, std::string_view value) {
  return value.empty() ? *this : AddText(name, value);
}

[[gnu::noinline]] DAVIT_INLINE std::string& ObjectText::Name(std::string_view name) {
  if (text_.size() > 1) text_ += ',';
  ((text_ += '"') += name) += '"';
  return text_ += ':';
}

}  // namespace davit::internal
