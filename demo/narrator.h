// Prints the demo's output and waits for its steps. Ctrl-C ends a wait.
#pragma once

#include <fmt/core.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>

#include "davit/error.h"
#include "davit/testing/eventually.h"

namespace davit::demo {

inline std::atomic<bool> interrupted = false;

// The stack unwinds instead of the process dying, so servers stop and their folders are removed.
inline void CatchSignals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    std::signal(signal, [](int) { interrupted = true; });
  }
}

template <typename... Values>
void Print(fmt::format_string<Values...> format, Values&&... values) {
  std::puts(fmt::format(format, std::forward<Values>(values)...).c_str());
  std::fflush(stdout);
}

inline void Heading(const std::string& title) { Print("\n== {}", title); }

// Returns how many milliseconds it took. Throws if `outcome` never comes.
inline long long Await(const std::string& outcome, const std::function<bool()>& condition) {
  const auto start = std::chrono::steady_clock::now();
  const auto elapsed = [start] {
    return std::chrono::duration_cast<testing::Duration>(std::chrono::steady_clock::now() - start);
  };
  std::string last_error;
  while (!interrupted && elapsed() < testing::kPatience) {
    try {
      if (condition()) return elapsed().count();
    } catch (const Error& error) {
      last_error = std::string("; the last error: ") + error.what();
    }
    // Poll often at first, to time a quick outcome, and less often later, to spare the server.
    std::this_thread::sleep_for(std::chrono::milliseconds(1) + elapsed() / 20);
  }
  throw std::runtime_error("this did not happen: " + outcome + last_error);
}

inline void Show(const std::string& outcome, const std::function<bool()>& condition) {
  Print("   -> {} ({} ms)", outcome, Await(outcome, condition));
}

}  // namespace davit::demo
