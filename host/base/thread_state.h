// Host and plugins take turns on one thread. These keep what one sets there from the other.
#pragma once

#include <cfenv>
#include <clocale>
#include <csignal>

namespace davit::base {

// While it lives, the thread has the "C" locale, whatever setlocale was told, and the default
// floating-point mode.
class HostThreadState {
 public:
  HostThreadState();
  HostThreadState(const HostThreadState&) = delete;
  HostThreadState& operator=(const HostThreadState&) = delete;
  ~HostThreadState();

 private:
  const locale_t locale_;
  femode_t mode_{};
};

// While it lives, the thread follows the process's locale, as a plugin expects. Afterwards its
// locale, floating-point mode and signal mask are as before.
class PluginThreadState {
 public:
  PluginThreadState();
  PluginThreadState(const PluginThreadState&) = delete;
  PluginThreadState& operator=(const PluginThreadState&) = delete;
  ~PluginThreadState();

 private:
  const HostThreadState restored_;
  sigset_t mask_{};
};

}  // namespace davit::base
