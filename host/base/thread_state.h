// Host and plugin code run on the same threads. These scopes keep the locale, floating-point mode
// and signal mask that one sets from affecting the other.
#pragma once

#include <cfenv>
#include <clocale>
#include <csignal>

namespace davit::base {

// In this scope the thread has the "C" locale, regardless of setlocale, and the default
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

// In this scope the thread uses the process's locale, as a plugin expects. Afterwards its locale,
// floating-point mode and signal mask are restored.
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
