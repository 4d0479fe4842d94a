#include "host/os/subprocess.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <set>
#include <system_error>

#include "host/base/mutex.h"
#include "host/os/process_metrics.h"

namespace davit::os {
namespace {

using std::chrono::milliseconds;

struct Children {
  static Children& Get() {
    static auto* const children = new Children;  // Detached threads may outlive statics.
    return *children;
  }

  base::Mutex mutex;
  std::set<Subprocess*> all GUARDED_BY(mutex);
};

std::vector<std::string> ChildEnvironment(const SpawnOptions& options) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!options.environment.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : options.environment) {
    if (value) entries.push_back(name + "=" + *value);
  }
  return entries;
}

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// What posix_spawn does between fork and exec.
class SpawnPlan {
 public:
  explicit SpawnPlan(const SpawnOptions& options) {
    posix_spawn_file_actions_init(&actions_);
    posix_spawnattr_init(&attributes_);
    if (!options.directory.empty()) {
      Note(posix_spawn_file_actions_addchdir_np(&actions_, options.directory.c_str()));
    }
    ArrangeDescriptors(options.descriptors);

    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes_, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes_, &signals);
    constexpr int kFlags = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
    posix_spawnattr_setflags(&attributes_,
                             options.own_process_group ? kFlags | POSIX_SPAWN_SETPGROUP : kFlags);
  }
  SpawnPlan(const SpawnPlan&) = delete;
  SpawnPlan& operator=(const SpawnPlan&) = delete;
  ~SpawnPlan() {
    posix_spawnattr_destroy(&attributes_);
    posix_spawn_file_actions_destroy(&actions_);
  }

  // 0, or an errno value.
  int Run(pid_t& pid, const SpawnOptions& options) const {
    if (error_ != 0) return error_;
    std::vector<std::string> arguments = options.arguments;
    if (arguments.empty()) arguments.push_back(options.program);
    std::vector<std::string> environment = ChildEnvironment(options);
    return posix_spawnp(&pid, options.program.c_str(), &actions_, &attributes_,
                        Pointers(arguments).data(), Pointers(environment).data());
  }

 private:
  void ArrangeDescriptors(const std::map<int, int>& descriptors) {
    const int end = std::max(3, descriptors.empty() ? 0 : descriptors.rbegin()->first + 1);
    for (const auto& [theirs, ours] : descriptors) {
      // Through a copy above them all, since one entry's source may be another's destination.
      const UniqueFd& copy = copies_.emplace_back(fcntl(ours, F_DUPFD_CLOEXEC, end));
      Note(copy ? posix_spawn_file_actions_adddup2(&actions_, copy.get(), theirs) : errno);
    }
    for (int fd = 3; fd < end; ++fd) {
      if (!descriptors.contains(fd)) Note(posix_spawn_file_actions_addclose(&actions_, fd));
    }
    Note(posix_spawn_file_actions_addclosefrom_np(&actions_, end));
  }

  void Note(int error) {
    if (error_ == 0) error_ = error;
  }

  posix_spawn_file_actions_t actions_{};
  posix_spawnattr_t attributes_{};
  std::vector<UniqueFd> copies_;
  int error_ = 0;
};

}  // namespace

std::string ExitStatus::ToString() const {
  if (signal == 0) return fmt::format("exit status {}", code);
  const char* const name = sigabbrev_np(signal);
  return name != nullptr ? fmt::format("signal SIG{}", name) : fmt::format("signal {}", signal);
}

base::Result<std::unique_ptr<Subprocess>> Subprocess::Spawn(const SpawnOptions& options) {
  pid_t pid = 0;
  if (const int error = SpawnPlan(options).Run(pid, options); error != 0) {
    return base::Failed(
        fmt::format("cannot run {}: {}", options.program, std::generic_category().message(error)));
  }
  return std::unique_ptr<Subprocess>(new Subprocess(pid, options.own_process_group));
}

Subprocess::Subprocess(pid_t pid, bool leads_group)
    : pid_(pid),
      leads_group_(leads_group),
      exited_(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))) {
  const base::MutexLock lock(Children::Get().mutex);
  Children::Get().all.insert(this);
}

Subprocess::~Subprocess() {
  {
    const base::MutexLock lock(Children::Get().mutex);
    Children::Get().all.erase(this);
  }
  if (exit_) return;
  Kill();
  while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

void Subprocess::KillAll() {
  const base::MutexLock lock(Children::Get().mutex);
  for (Subprocess* child : Children::Get().all) child->Kill();
}

void Subprocess::Kill() {
  const base::MutexLock lock(mutex_);
  if (exit_) return;
  kill(pid_, SIGKILL);
  if (leads_group_) kill(-pid_, SIGKILL);
}

void Subprocess::Signal(int signal) {
  const base::MutexLock lock(mutex_);
  if (!exit_) kill(pid_, signal);
}

std::optional<ExitStatus> Subprocess::Wait(base::Duration timeout) {
  const base::TimePoint start = base::SystemClock().Now();
  for (;;) {
    if (const auto status = TryReap()) return status;
    const base::Duration left = timeout - (base::SystemClock().Now() - start);
    if (left <= base::Duration::zero()) return std::nullopt;
    // Without a pidfd (an old kernel, a strict sandbox) poll only sleeps.
    const base::Duration step = std::min<base::Duration>(left, milliseconds(exited_ ? 60'000 : 5));
    pollfd entry{.fd = exited_.get(), .events = POLLIN};
    poll(&entry, 1, static_cast<int>(std::chrono::ceil<milliseconds>(step).count()));
  }
}

ProcessUsage Subprocess::Usage() {
  const base::MutexLock lock(mutex_);
  if (exit_) return {cpu_};
  if (clockid_t clock{}; clock_getcpuclockid(pid_, &clock) == 0) {
    cpu_ = std::max(cpu_, CpuTime(clock));
  }
  return {cpu_, MemoryOf(std::to_string(pid_)).resident_bytes};
}

std::optional<ExitStatus> Subprocess::TryReap() {
  const base::MutexLock lock(mutex_);
  if (exit_) return exit_;
  int status = 0;
  rusage usage{};
  const pid_t reaped = wait4(pid_, &status, WNOHANG, &usage);
  const auto duration = [](timeval time) {
    return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
  };
  cpu_ = std::max<base::Duration>(cpu_, duration(usage.ru_utime) + duration(usage.ru_stime));
  if (reaped < 0) {
    exit_ = ExitStatus{.code = -1};  // SIGCHLD is ignored, or other code has taken the status.
  } else if (reaped == pid_) {
    exit_ = WIFSIGNALED(status) ? ExitStatus{.signal = WTERMSIG(status)}
                                : ExitStatus{.code = WEXITSTATUS(status)};
  }
  return exit_;
}

}  // namespace davit::os
