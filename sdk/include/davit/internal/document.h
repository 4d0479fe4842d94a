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

  Document(std::shared_ptr<const View> view, Json json);
  Document(std::shared_ptr<const View> view, Unparsed unparsed);
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;

  [[nodiscard]] const View& view() const { return *view_; }
  [[nodiscard]] const Json& json() const;

 private:
  // Of threads that parse at once, the first to finish keeps its result.
  const Json& Parse() const;

  std::shared_ptr<const View> view_;
  Json given_;
  std::string text_;
  mutable std::unique_ptr<const Json> parsed_;
  mutable std::atomic<const Json*> json_ = nullptr;
};

}  // namespace davit::internal

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/document.h"
#endif
