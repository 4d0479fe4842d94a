#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "davit/json.h"

namespace davit::internal {

// Writes an object member by member, for requests that are too common to build a Json for.
class ObjectText {
 public:
  explicit ObjectText(size_t usual_bytes);

  // `name` must need no escape.
  ObjectText& Add(std::string_view name, const Json& value);
  ObjectText& AddText(std::string_view name, std::string_view value);
  ObjectText& AddUnlessEmpty(std::string_view name, std::string_view value);
  // Call it once.
  std::string_view Close() { return text_ += '}'; }

 private:
  std::string& Name(std::string_view name);

  std::string text_;
};

}  // namespace davit::internal

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/object_text.h"
#endif
