#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "davit/internal/member_text.h"
#include "davit/internal/view.h"
#include "davit/json.h"

namespace davit::internal {

// What an Object and its Fields share. Thread-safe.
class Document {
 public:
  // Parsed when it is first read, which many a reply never is.
  struct Unparsed {
    std::string text;
  };

  Document(std::shared_ptr<const View> view, Json json)
      : view_(std::move(view)), given_(std::move(json)), json_(&given_) {}
  Document(std::shared_ptr<const View> view, Unparsed unparsed)
      : view_(std::move(view)), text_(std::move(unparsed.text)) {}
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;
  ~Document() {
    for (const Part* part = parts_; part != nullptr;) delete std::exchange(part, part->next);
  }

  [[nodiscard]] const View& view() const { return *view_; }
  [[nodiscard]] const Json& json() const {
    const Json* json = json_.load(std::memory_order_acquire);
    return json != nullptr ? *json : Parse();
  }
  // The same as json()[name], but it leaves the other members unparsed.
  [[nodiscard]] [[gnu::noinline]] const Json& Member(std::string_view name) const {
    if (const Json* whole = json_.load(std::memory_order_acquire)) return (*whole)[name];
    for (const Part* part = parts_; part != nullptr; part = part->next) {
      if (part->name == name) return part->value;
    }
    const std::optional<std::string_view> text = MemberText(text_, name);
    if (!text) return json()[name];
    Part* const part = new Part{std::string(name), text->empty() ? Json() : Json::Parse(*text)};
    while (!parts_.compare_exchange_weak(part->next, part)) {
    }
    return part->value;
  }
  // False only if no name or string has `word`, which is all letters. It never parses.
  [[nodiscard]] bool MayMention(std::string_view word) const {
    return json_.load(std::memory_order_relaxed) != nullptr ||
           text_.find(word) != std::string::npos || text_.find("\\u") != std::string::npos;
  }

 private:
  // A member that was parsed on its own. Threads that race may each add one of the same name.
  struct Part {
    std::string name;
    Json value;
    const Part* next = nullptr;
  };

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
  mutable std::atomic<const Part*> parts_ = nullptr;  // Owned.
};

}  // namespace davit::internal
