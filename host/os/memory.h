#pragma once

#include <malloc.h>

namespace davit::os {

// Gives freed heap pages back to the system. Call it after a burst, not in a hot path.
inline void ReturnFreeMemory() { malloc_trim(0); }

// By default glibc keeps up to eight malloc arenas per core, each with its own unused pages.
inline void LimitHeaps() { mallopt(M_ARENA_MAX, 2); }

}  // namespace davit::os
