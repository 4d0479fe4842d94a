#pragma once

namespace davit::test {

// A sanitizer keeps freed memory and records of its own, so bounds on memory do not hold under one.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool kSanitized = true;
#else
inline constexpr bool kSanitized = false;
#endif

}  // namespace davit::test
