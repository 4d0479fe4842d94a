#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "davit/json.h"

namespace davit::internal {

// Writes an object member by member, for requests that are too common to build a Json for.
class ObjectText {
 public:
  explicit ObjectText(size_t usual_bytes) {
    text_.reserve(usual_bytes);
    text_ += '{';
  }

  // `name` must need no escape.
  ObjectText& Add(std::string_view name, const Json& value) {
    value.Write(Name(name));
    return *this;
  }
  ObjectText& AddText(std::string_view name, std::string_view value) {
    AppendQuoted(Name(name), value);
    return *this;
  }
  ObjectText& AddUnlessEmpty(std::string_view name, std::string_view value) {
    return value.empty() ? *this : AddText(name, value);
  }
  // Call it once.
  std::string_view Close() { return text_ += '}'; }

 private:
  [[gnu::noinline]] std::string& Name(std::string_view name) {
    if (text_.size() > 1) text_ += ',';
    ((text_ += '"') += name) += '"';
    return text_ += ':';
  }

  std::string text_;
};

}  // namespace davit::internal
