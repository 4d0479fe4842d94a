#pragma once

#include "davit/internal/inline.h"
#include "davit/internal/lent_documents.h"

namespace davit::internal {

[[gnu::noinline]] DAVIT_INLINE void LentDocuments::Hold(
    const std::shared_ptr<const Document>& document, const void* site) {
  const void* const frame = __builtin_frame_address(0);
  for (Entry& entry : Entries()) {
    if (entry.site != site || entry.frame != frame) continue;
    entry.document = document;
    return;
  }
  Entries().push_back({site, frame, document});
}

DAVIT_INLINE std::vector<LentDocuments::Entry>& LentDocuments::Entries() {
  thread_local std::vector<Entry> entries;
  return entries;
}

}  // namespace davit::internal
