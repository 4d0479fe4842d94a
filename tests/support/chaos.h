#pragma once

#include <cstdlib>
#include <iostream>
#include <string>

#include "davit/times.h"

namespace davit::test {

inline unsigned long FromEnvironment(const char* name, unsigned long fallback) {
  const char* text = std::getenv(name);
  return text == nullptr ? fallback : std::stoul(text);
}

// With the time, to be read beside the hosts' logs.
inline void Note(const std::string& text) {
  std::cout << FormatMicroTime(Now()) << ' ' << text << std::endl;
}

}  // namespace davit::test
