#include "host/plugin/loader/crash_report.h"

#include <execinfo.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstring>
#include <memory>
#include <span>
#include <utility>

#include "host/base/mutex.h"
#include "host/observe/log.h"
#include "host/observe/log_output.h"
#include "host/os/files.h"

namespace davit::plugin {

// Never freed or changed, but for `instances`, so that the signal handler needs no lock.
struct CrashRecord {
  std::string name;
  std::string sha256;
  std::string marker;        // The file to write, or empty.
  std::uintptr_t begin = 0;  // Of its code.
  std::uintptr_t end = 0;
  std::atomic<int> instances = 0;
  CrashRecord* next = nullptr;
};

namespace {

constexpr std::array kFatalSignals = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};

std::atomic<CrashRecord*> records = nullptr;
std::atomic<const std::string*> marker_dir = nullptr;
std::atomic<bool> json_format = false;
std::atomic<bool> reporting = false;
std::atomic<int> fatal_signal = 0;

// The initial-exec model keeps the handler's reads from allocating.
[[gnu::tls_model("initial-exec")]] thread_local const CrashRecord* running_record = nullptr;
[[gnu::tls_model("initial-exec")]] thread_local std::string_view running_key;

std::string MarkerPath(const std::string& dir, const std::string& name) {
  return dir + "/" + name + ".crashed";
}

// Without a stack of its own, the handler could not run after a stack overflow.
class SignalStack {
 public:
  SignalStack() {
    stack_t current{};
    sigaltstack(nullptr, &current);
    if ((current.ss_flags & SS_DISABLE) == 0) return;
    memory_ = std::make_unique_for_overwrite<Memory>();
    const stack_t stack{.ss_sp = memory_->data(), .ss_size = memory_->size()};
    sigaltstack(&stack, nullptr);
  }
  SignalStack(const SignalStack&) = delete;
  SignalStack& operator=(const SignalStack&) = delete;
  ~SignalStack() {
    const stack_t none{.ss_flags = SS_DISABLE};
    if (memory_) sigaltstack(&none, nullptr);
  }

 private:
  using Memory = std::array<char, size_t{64} << 10U>;
  std::unique_ptr<Memory> memory_;
};

// Flushes earlier log lines first. Once stderr has been blocked for a second, always false.
bool AwaitStandardError() {
  constexpr int kTimeoutMs = 1000;
  static bool flushed = false;
  static bool writable = true;
  if (!std::exchange(flushed, true)) observe::FlushLog();
  pollfd output{.fd = STDERR_FILENO, .events = POLLOUT};
  writable = writable && poll(&output, 1, kTimeoutMs) != 0;
  return writable;
}

// One log line, built without allocating.
class Line {
 public:
  explicit Line(std::string_view message) {
    Put(json_ ? R"({"level":"error","msg":")" : "error ");
    Put(message);
    Put(json_ ? "\"" : "");
  }

  void Field(std::string_view name, std::string_view value) {
    constexpr size_t kMaxValueBytes = 600;
    Put(json_ ? ",\"" : " ");
    Put(name);
    const bool quoted = json_ || value.find(' ') != std::string_view::npos;
    Put(json_ ? "\":" : "=");
    Put(quoted ? "\"" : "");
    for (const char c : value.substr(0, kMaxValueBytes)) {
      const bool plain = c >= ' ' && c < '\x7f' && c != '"' && c != '\\';
      Put(plain ? std::string_view(&c, 1) : "?");
    }
    Put(quoted ? "\"" : "");
  }

  void Write() {
    Put(json_ ? "}\n" : "\n");
    if (!AwaitStandardError()) return;
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text_.data(), size_);
  }

 private:
  void Put(std::string_view text) {
    size_ += text.copy(text_.data() + size_, text_.size() - size_);
  }

  const bool json_ = json_format;
  std::array<char, 2048> text_{};
  size_t size_ = 0;
};

bool Contains(const CrashRecord& record, const void* frame) {
  const auto address = reinterpret_cast<std::uintptr_t>(frame);
  return address >= record.begin && address < record.end;
}

const CrashRecord* OwnerOf(const void* frame) {
  for (const CrashRecord* record = records; record != nullptr; record = record->next) {
    if (Contains(*record, frame)) return record;
  }
  return nullptr;
}

// 0, or an errno value.
int WriteMarker(const CrashRecord& record) {
  const os::UniqueFd file(
      open(record.marker.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NONBLOCK, 0644));
  if (!file) return errno;
  for (std::string_view rest = record.sha256; !rest.empty();) {
    const ssize_t size = write(file.get(), rest.data(), rest.size());
    if (size < 0) return errno;
    rest.remove_prefix(size);
  }
  return 0;
}

void Report(int signal, const CrashRecord* plugin) {
  // Write the crash mark first, since stderr may be blocked.
  const int error = plugin == nullptr || plugin->marker.empty() ? 0 : WriteMarker(*plugin);
  std::array<char, 16> name{'S', 'I', 'G'};
  std::strncpy(&name[3], sigabbrev_np(signal), name.size() - 4);
  Line line(plugin != nullptr ? "a plugin crashed the process" : "the process crashed");
  if (plugin != nullptr) line.Field("plugin", plugin->name);
  if (!running_key.empty()) line.Field("key", running_key);
  line.Field("signal", name.data());
  line.Write();

  if (error == 0) return;
  const char* const cause = strerrordesc_np(error);
  Line unmarked("cannot write the crash mark, so the next start will not isolate the plugin");
  unmarked.Field("plugin", plugin->name);
  unmarked.Field("file", plugin->marker);
  unmarked.Field("error", cause != nullptr ? cause : "unknown");
  unmarked.Write();
}

// Outside a hook, only the stack identifies the plugin. One file may run under several names.
void ReportOwners(int signal, std::span<void* const> frames) {
  const auto frame = std::find_if(frames.begin(), frames.end(), OwnerOf);
  bool reported = false;
  for (const CrashRecord* record = records; record != nullptr; record = record->next) {
    if (frame == frames.end() || !Contains(*record, *frame) || record->instances == 0) continue;
    Report(signal, record);
    reported = true;
  }
  if (!reported) Report(signal, frame == frames.end() ? nullptr : OwnerOf(*frame));
}

void WriteBacktrace(std::span<void* const> frames) {
  Line("backtrace:").Write();
  for (void* const& frame : frames) {
    const CrashRecord* owner = OwnerOf(frame);
    if (owner == nullptr) {
      if (AwaitStandardError()) backtrace_symbols_fd(&frame, 1, STDERR_FILENO);
      continue;
    }
    // The loader knows a plugin only by a descriptor's path, which addr2line cannot use.
    std::array<char, 24> offset{'0', 'x'};
    std::to_chars(&offset[2], &offset.back(),
                  reinterpret_cast<std::uintptr_t>(frame) - owner->begin, 16);
    Line line("frame");
    line.Field("plugin", owner->name);
    line.Field("offset", offset.data());
    line.Write();
  }
}

void Unblock(int signal) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, signal);
  pthread_sigmask(SIG_UNBLOCK, &one, nullptr);
}

void RaiseFatalSignal(int /*cause*/) {
  static_cast<void>(std::signal(fatal_signal, SIG_DFL));
  Unblock(fatal_signal);
  static_cast<void>(raise(fatal_signal));
}

void OnFatalSignal(int signal) {
  while (reporting.exchange(true)) pause();  // Another thread is already ending the process.
  fatal_signal = signal;
  // Writing the report can raise these.
  for (const int other : {SIGPIPE, SIGXFSZ, SIGTTOU})
    static_cast<void>(std::signal(other, SIG_IGN));
  // A crash may have left locks held that unwinding needs, and a write may block after all.
  constexpr unsigned kSecondsToReport = 10;
  static_cast<void>(std::signal(SIGALRM, RaiseFatalSignal));
  Unblock(SIGALRM);
  alarm(kSecondsToReport);
  if (running_record != nullptr) Report(signal, running_record);
  std::array<void*, 64> storage{};
  const std::span frames(storage.data(), backtrace(storage.data(), storage.size()));
  if (running_record == nullptr) ReportOwners(signal, frames);
  WriteBacktrace(frames);
  static_cast<void>(std::signal(signal, SIG_DFL));
  // It stays pending until the handler returns, so that a core dump shows the place of the crash.
  static_cast<void>(raise(signal));
}

}  // namespace

void InstallCrashReport(const std::string& state_dir, bool json) {
  if (!state_dir.empty()) marker_dir = new std::string(state_dir);
  json_format = json;
  // The first call loads the unwinder, which a signal handler must not do.
  void* frame = nullptr;
  backtrace(&frame, 1);

  struct sigaction action{};
  action.sa_handler = OnFatalSignal;
  action.sa_flags = SA_ONSTACK;
  for (const int signal : kFatalSignals) sigaddset(&action.sa_mask, signal);
  for (const int signal : kFatalSignals) sigaction(signal, &action, nullptr);
}

bool HasCrashed(const std::string& state_dir, const std::string& name, const std::string& sha256) {
  if (state_dir.empty()) return false;
  const std::string marker = MarkerPath(state_dir, name);
  if (access(marker.c_str(), F_OK) != 0) return false;
  const auto remembered = os::ReadFile(marker, 2 * sha256.size());
  if (!remembered) {
    observe::Logger().Warn(
        "cannot read the crash mark",
        {{"plugin", name}, {"file", marker}, {"error", remembered.error().message}});
  }
  return remembered && remembered->starts_with(sha256);
}

CrashRegistration::CrashRegistration(const std::string& name, const std::string& sha256,
                                     const Library& library) {
  static base::Mutex mutex;
  const base::MutexLock lock(mutex);
  record_ = records;
  while (record_ != nullptr && (record_->name != name || record_->sha256 != sha256)) {
    record_ = record_->next;
  }
  if (record_ == nullptr) {
    const std::string* dir = marker_dir;
    record_ = new CrashRecord{name, sha256, dir != nullptr ? MarkerPath(*dir, name) : "",
                              library.begin, library.end};
    record_->next = records;
    records = record_;
  }
  ++record_->instances;
}

CrashRegistration::~CrashRegistration() { --record_->instances; }

CrashRegistration::Scope::Scope(const CrashRegistration& registration, std::string_view key) {
  thread_local const SignalStack stack;
  running_record = registration.record_;
  running_key = key;
}

CrashRegistration::Scope::~Scope() {
  running_record = nullptr;
  running_key = {};
}

}  // namespace davit::plugin
