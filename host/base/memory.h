#pragma once

#include <malloc.h>

#include <cstdlib>
#include <cstring>

namespace davit::base {

// Gives freed heap pages back to the system. Call it after a burst, not in a hot path.
inline void ReturnFreeMemory() { malloc_trim(0); }

// A thread's heap grows a page at a time, with a system call and a fault for each. A thread that
// wakes to cold CPU caches for every one pays several times more than for a row of them.
inline void GrowHeapAhead(size_t bytes) {
  void* const memory = std::malloc(bytes);
  if (memory != nullptr) explicit_bzero(memory, bytes);
  std::free(memory);
}

// By default glibc keeps eight heaps a core, each with its own unused pages.
inline void LimitHeaps() { mallopt(M_ARENA_MAX, 2); }

}  // namespace davit::base
