#pragma once

#include "davit/internal/document.h"
#include "davit/internal/inline.h"

namespace davit::internal {

DAVIT_INLINE Document::Document(std::shared_ptr<const View> view, Json json)
    : view_(std::move(view)), given_(std::move(json)), json_(&given_) {}

DAVIT_INLINE Document::Document(std::shared_ptr<const View> view, Unparsed unparsed)
    : view_(std::move(view)), text_(std::move(unparsed.text)) {}

DAVIT_INLINE const Json& Document::json() const {
  const Json* json = json_.load(std::memory_order_acquire);
  return json != nullptr ? *json : Parse();
}

[[gnu::noinline]] DAVIT_INLINE const Json& Document::Parse() const {
  auto parsed = std::make_unique<const Json>(text_.empty() ? Json() : Json::Parse(text_));
  const Json* earlier = nullptr;
  if (!json_.compare_exchange_strong(earlier, parsed.get())) return *earlier;
  parsed_ = std::move(parsed);
  return *parsed_;
}

}  // namespace davit::internal
