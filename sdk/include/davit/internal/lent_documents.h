#pragma once

#include <memory>
#include <vector>

#include "davit/internal/document.h"

namespace davit::internal {

// Keeps a document alive while a reference into it can be in scope. C++20 destroys the Object in
// `for (auto& m : client.Get(...)->At("data").members())` before the loop starts, and an accessor
// can neither tell such an Object from a named one nor return a copy, since callers return these
// references from their own functions.
//
// Each call site, at each depth of the stack, holds the document that it last read. When the site
// runs again, its earlier reference is out of scope, so a long loop holds one document, not all.
//
// Threading: each thread has its own.
class LentDocuments {
 public:
  // Spans a hook, and releases all at its end.
  struct Scope {
    Scope() = default;
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { Entries().clear(); }
  };

  // `site` is the return address of an accessor that is not inlined.
  static void Hold(const std::shared_ptr<const Document>& document, const void* site);

 private:
  struct Entry {
    const void* site;
    const void* frame;
    std::shared_ptr<const Document> document;
  };

  static std::vector<Entry>& Entries();
};

}  // namespace davit::internal

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/lent_documents.h"
#endif
