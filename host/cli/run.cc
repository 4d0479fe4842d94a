#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>

#include "host/base/liveness.h"
#include "host/base/thread_state.h"
#include "host/cli/commands.h"
#include "host/manager/host.h"
#include "host/net/socket_quota.h"
#include "host/observe/log_output.h"
#include "host/os/memory.h"
#include "host/os/subprocess.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

namespace davit::cli {
namespace {

// Runs no destructor, since threads that are stuck in a plugin may still use anything.
[[noreturn]] void Exit(int status) {
#ifdef __SANITIZE_ADDRESS__
  __lsan_do_leak_check();
#endif
  os::Subprocess::KillAll();
  observe::FlushLog();
  std::_Exit(status);
}

std::atomic<pthread_t> main_thread;

// Runs on a thread where a plugin has unblocked the signal.
void ForwardToMain(int signal) { pthread_kill(main_thread, signal); }

// Call before any other thread starts, so that all inherit the blocked signals.
sigset_t BlockSignals() {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  constexpr std::array kHandled = {SIGTERM, SIGINT, SIGHUP};
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : kHandled) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  main_thread = pthread_self();
  for (const int signal : kHandled) static_cast<void>(std::signal(signal, ForwardToMain));
  return signals;
}

void TickUntilStopSignal(manager::Host& host, const sigset_t& signals) {
  constexpr timespec kTimeout{.tv_sec = manager::Host::kTick.count(), .tv_nsec = 0};
  while (true) {
    base::MonitoredLoop::Heartbeat(manager::Host::kTick);
    const int signal = sigtimedwait(&signals, nullptr, &kTimeout);
    if (signal == SIGTERM || signal == SIGINT) return;
    if (signal == SIGHUP) host.RequestReload();
    host.Tick();
  }
}

}  // namespace

int Run(const RunArguments& arguments) {
  os::LimitHeaps();
  const base::HostThreadState state;
  net::RaiseDescriptorLimit();
  manager::Host host(
      {arguments.config, {arguments.kubeconfig, arguments.context}, arguments.dry_run});
  const sigset_t signals = BlockSignals();
  const base::MonitoredLoop loop("the main loop");
  try {
    host.Start([](const std::exception& error) { Exit(ReportFailure(error)); });
    TickUntilStopSignal(host, signals);
    host.Stop();
  } catch (const std::exception& error) {
    Exit(ReportFailure(error));
  }
  Exit(0);
}

}  // namespace davit::cli
