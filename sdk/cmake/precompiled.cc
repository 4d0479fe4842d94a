// The SDK's functions, for davit_add_plugin(PRECOMPILE). See davit/internal/inline.h.
#undef DAVIT_PRECOMPILED
#define DAVIT_INLINE
#include <davit/davit.h>
