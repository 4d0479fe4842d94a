#include "davit/testing/eventually.h"

#include <algorithm>
#include <cstdio>
#include <string>
#include <thread>

#include "davit/error.h"

namespace davit::testing {

bool Eventually(const std::function<bool()>& condition, Duration timeout) {
  const auto start = std::chrono::steady_clock::now();
  for (;;) {
    std::string error;
    try {
      if (condition()) return true;
    } catch (const Error& thrown) {
      error = thrown.what();
    }
    const auto waited = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - start);
    if (waited >= timeout) {
      if (!error.empty()) std::fprintf(stderr, "The last try failed with: %s\n", error.c_str());
      return false;
    }
    // Poll often at first, and less often later to spare the processes under test.
    std::this_thread::sleep_for(std::clamp(waited / 4, Duration(5), Duration(200)));
  }
}

}  // namespace davit::testing
