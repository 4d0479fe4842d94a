#include "host/observe/log_output.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <climits>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <deque>
#include <system_error>
#include <thread>

#include "host/base/mutex.h"

namespace davit::observe {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMaxQueuedBytes = size_t{1} << 20U;
constexpr auto kLongestWait = 50ms;
constexpr auto kLongestFlush = 1s;

std::atomic<std::uint64_t> lost = 0;
std::atomic<std::uint64_t> unwritten = 0;

// The next socket would take a closed standard descriptor's number, and receive the log. /dev/null
// is opened read-only, so that writes fail as on a closed descriptor.
[[gnu::constructor]] void OccupyStandardDescriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

// A write can raise SIGPIPE, SIGXFSZ or SIGTTOU, which would end or stop the process.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

// Polls standard error, and returns its events. A negative time-out means no limit.
int PollOutput(int timeout_ms) {
  pollfd output{.fd = STDERR_FILENO, .events = POLLOUT};
  poll(&output, 1, timeout_ms);
  return output.revents;
}

class Output {
 public:
  static Output& Get() {
    // Never freed: detached threads may log while the process ends.
    static Output* output = [] {
      static_cast<void>(std::atexit(FlushLog));
      // A forked child has no writer, and the parent writes what was queued.
      pthread_atfork(nullptr, nullptr, [] {
        output = new Output;
        unwritten = 0;
      });
      return new Output;
    }();
    return *output;
  }

  void Queue(std::string line) {
    const base::MutexLock lock(mutex_);
    if (!has_writer_ && !StartWriter()) {
      // A pipe that polls as writable takes PIPE_BUF bytes without blocking.
      if (line.size() > PIPE_BUF || PollOutput(0) != POLLOUT || !Write(line, /*may_wait=*/false))
        ++lost;
      return;
    }
    while (!lines_.empty() && bytes_ + line.size() > kMaxQueuedBytes) {
      Pop();
      ++lost;
      --unwritten;
    }
    bytes_ += line.size();
    lines_.push_back(std::move(line));
    ++queued_;
    ++unwritten;
    work_.notify_one();
  }

  void Await() {
    base::MutexLock lock(mutex_);
    const auto done = [this, wanted = queued_]()
                          REQUIRES(mutex_) { return behind_ || queued_ - unwritten >= wanted; };
    if (!progress_.wait_for(lock, kLongestWait, done)) behind_ = true;
  }

 private:
  bool StartWriter() REQUIRES(mutex_) {
    const BlockedSignals inherited;
    try {
      std::thread([this] { Run(); }).detach();
    } catch (const std::system_error&) {
      return false;
    }
    has_writer_ = true;
    return true;
  }

  std::string Pop() REQUIRES(mutex_) {
    std::string line = std::move(lines_.front());
    lines_.pop_front();
    bytes_ -= line.size();
    return line;
  }

  [[noreturn]] void Run() {
    pthread_setname_np(pthread_self(), "log");
    base::MutexLock lock(mutex_);
    while (true) {
      work_.wait(lock, [this]() REQUIRES(mutex_) { return !lines_.empty(); });
      std::string line = Pop();
      lock.unlock();
      if (!Write(line, /*may_wait=*/true)) ++lost;
      lock.lock();
      if (--unwritten == 0) behind_ = false;
      progress_.notify_all();
    }
  }

  // One write for each line, so that those of child processes fall between them.
  bool Write(std::string& line, bool may_wait) {
    if (mid_line_) line.insert(0, "\n");  // A full disk has cut the last one short.
    for (std::string_view rest = line; !rest.empty();) {
      const ssize_t size = write(STDERR_FILENO, rest.data(), rest.size());
      if (size > 0) {
        mid_line_ = rest[size - 1] != '\n';
        rest.remove_prefix(size);
      } else if (size == 0 || errno != EAGAIN || !may_wait || PollOutput(-1) != POLLOUT) {
        return false;
      }
    }
    return true;
  }

  base::Mutex mutex_;
  std::condition_variable work_;
  std::condition_variable progress_;
  std::deque<std::string> lines_ GUARDED_BY(mutex_);
  size_t bytes_ GUARDED_BY(mutex_) = 0;
  std::uint64_t queued_ GUARDED_BY(mutex_) = 0;
  bool behind_ GUARDED_BY(mutex_) = false;
  bool has_writer_ GUARDED_BY(mutex_) = false;
  bool mid_line_ = false;  // The writer's own, once there is one.
};

}  // namespace

void QueueLogLine(std::string line) { Output::Get().Queue(std::move(line)); }

void AwaitLogLines() { Output::Get().Await(); }

void FlushLog() {
  const auto deadline = std::chrono::steady_clock::now() + kLongestFlush;
  while (unwritten > 0 && std::chrono::steady_clock::now() < deadline) poll(nullptr, 0, 1);
}

std::uint64_t LostLogLines() { return lost; }

}  // namespace davit::observe
