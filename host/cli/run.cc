#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>

#include "host/base/thread_state.h"
#include "host/cli/commands.h"
#include "host/manager/host.h"
#include "host/net/socket_quota.h"
#include "host/observe/log_output.h"
#include "host/os/memory.h"
#include "host/os/subprocess.h"
#include "host/os/thread.h"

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

std::atomic<pthread_t> signal_thread;

// Runs on a thread where a plugin has unblocked the signal.
void PassOn(int signal) { pthread_kill(signal_thread, signal); }

// Call before any other thread starts, so that all inherit the blocked signals.
void ServeSignals(manager::Host& host, const std::atomic<bool>& started) {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  constexpr std::array kServed = {SIGTERM, SIGINT, SIGHUP};
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : kServed) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::jthread thread =
      os::StartThread("signals", [signals, &host, &started](const std::stop_token&) {
        for (int signal = 0; sigwait(&signals, &signal) == 0;) {
          if (signal == SIGHUP) {
            host.RequestReload();
          } else if (started) {
            host.RequestStop();
          } else {
            Exit(0);  // Nothing has been written or held yet.
          }
        }
      });
  signal_thread = thread.native_handle();
  thread.detach();
  for (const int signal : kServed) static_cast<void>(std::signal(signal, PassOn));
}

}  // namespace

int Run(const RunArguments& arguments) {
  os::LimitHeaps();
  const base::HostThreadState state;
  net::RaiseDescriptorLimit();
  std::atomic<bool> started = false;
  manager::Host host(
      {arguments.config, {arguments.kubeconfig, arguments.context}, arguments.dry_run});
  ServeSignals(host, started);
  try {
    host.Start();
    started = true;
    host.Run();
  } catch (const std::exception& error) {
    Exit(ReportFailure(error));
  }
  Exit(0);
}

}  // namespace davit::cli
