#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "host/base/clock.h"
#include "host/base/mutex.h"
#include "host/base/result.h"
#include "host/os/unique_fd.h"

namespace davit::os {

struct SpawnOptions {
  std::string program;                 // Searched on PATH unless it has a slash.
  std::vector<std::string> arguments;  // With argv[0].
  // Changes to our own environment; no value removes the variable.
  std::map<std::string, std::optional<std::string>> environment;
  // The child's descriptor, and which of ours it is. 0 to 2 are inherited unless named here; the
  // child gets no other.
  std::map<int, int> descriptors;
  std::string directory;           // Empty: ours.
  bool own_process_group = false;  // Killing it then also kills its children.
};

struct ExitStatus {
  int code = 0;    // When `signal` is 0.
  int signal = 0;  // The signal that ended it, or 0.

  // "exit status 3" or "signal SIGSEGV".
  std::string ToString() const;
};

struct ProcessUsage {
  base::Duration cpu{};
  std::optional<size_t> resident_bytes;  // Nothing once it is reaped.
};

// A child process, started with default signal handling and no signal blocked. The destructor kills
// and reaps it. Signal and Wait may be called from several threads.
class Subprocess {
 public:
  static base::Result<std::unique_ptr<Subprocess>> Spawn(const SpawnOptions& options);
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess();

  // Kills every child that still runs, for a process that is about to end without destructors.
  static void KillAll();

  pid_t pid() const { return pid_; }
  // Becomes readable when the child ends. Negative on a kernel without pidfds.
  int exit_descriptor() const { return exited_.get(); }
  // Does nothing once the child is reaped.
  void Signal(int signal);
  // Nothing if it still runs after `timeout`.
  std::optional<ExitStatus> Wait(base::Duration timeout);
  ProcessUsage Usage();

 private:
  Subprocess(pid_t pid, bool leads_group);
  void Kill();
  std::optional<ExitStatus> TryReap();

  const pid_t pid_;
  const bool leads_group_;
  const UniqueFd exited_;  // A pidfd, where the kernel gives one.
  base::Mutex mutex_;
  std::optional<ExitStatus> exit_ GUARDED_BY(mutex_);
  base::Duration cpu_ GUARDED_BY(mutex_){};
};

}  // namespace davit::os
