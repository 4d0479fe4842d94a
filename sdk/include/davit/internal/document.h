#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <utility>

#include "davit/internal/view.h"
#include "davit/json.h"

namespace davit::internal {

// What an Object and its Fields share. Thread-safe.
class Document {
 public:
  // Parsed on first read, since many replies are never read.
  struct Unparsed {
    std::string text;
  };

  Document(std::shared_ptr<const View> view, Json json)
      : view_(std::move(view)), given_(std::move(json)), json_(&given_) {}
  Document(std::shared_ptr<const View> view, Unparsed unparsed)
      : view_(std::move(view)), text_(std::move(unparsed.text)) {}
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;

  [[nodiscard]] const View& view() const { return *view_; }
  [[nodiscard]] const Json& json() const {
    const Json* json = json_.load(std::memory_order_acquire);
    return json != nullptr ? *json : Parse();
  }

 private:
  // Of threads that parse at once, the first to finish keeps its result.
  [[gnu::noinline]] const Json& Parse() const {
    auto parsed = std::make_unique<const Json>(text_.empty() ? Json() : Json::Parse(text_));
    const Json* earlier = nullptr;
    if (!json_.compare_exchange_strong(earlier, parsed.get())) return *earlier;
    parsed_ = std::move(parsed);
    return *parsed_;
  }

  std::shared_ptr<const View> view_;
  Json given_;
  std::string text_;
  mutable std::unique_ptr<const Json> parsed_;
  mutable std::atomic<const Json*> json_ = nullptr;
};

}  // namespace davit::internal
