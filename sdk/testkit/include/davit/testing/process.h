// Running other programs. Failing to start one throws std::runtime_error.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "davit/testing/eventually.h"

namespace davit::testing {

// Changes to the test's own environment; no value removes the variable. KUBECONFIG and
// KUBERNETES_SERVICE_* are removed unless they are set here.
using Environment = std::map<std::string, std::optional<std::string>>;

// The path of a program in KUBEBUILDER_ASSETS, on PATH, or in
// ${XDG_CACHE_HOME:-~/.cache}/davit/bin.
std::string FindProgram(const std::string& name);

// The installation or build tree that this library belongs to, with bin/davit and lib/davit/.
std::string InstallPrefix();
std::string DavitProgram();

struct ProcessOptions {
  Environment environment;
  std::string directory;  // Empty: the test's.
  std::string input;      // Its standard input.
};

// A program in the background. It is killed when this is destroyed, or when the test itself dies.
// Thread-safe.
class Process {
 public:
  // A first word without a slash is looked up with FindProgram.
  explicit Process(const std::vector<std::string>& command, const ProcessOptions& options = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  virtual ~Process();

  int pid() const;
  void Signal(int signal);
  // The exit status as a shell gives it, 128 + N after signal N; nothing if it still runs.
  std::optional<int> Wait(Duration timeout = kPatience);
  bool Running() { return !Wait(Duration::zero()); }
  // SIGTERM, then Wait.
  std::optional<int> Terminate(Duration timeout = kPatience);
  // SIGKILL, then Wait.
  void Kill();

  // Its standard output, and its standard error, so far.
  std::string Output() const;
  std::string Log() const;
  // The lines of Log() that contain every one of `parts`.
  std::vector<std::string> LogLines(const std::vector<std::string>& parts = {}) const;
  [[nodiscard]] bool WaitForLog(const std::vector<std::string>& parts,
                                Duration timeout = kPatience) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

struct CommandResult {
  int status = 0;  // As for Process::Wait.
  std::string out;
  std::string err;
};

// Runs a program to its end. Throws if that takes longer than `timeout`.
CommandResult RunCommand(const std::vector<std::string>& command,
                         const ProcessOptions& options = {},
                         Duration timeout = std::chrono::minutes(10));

}  // namespace davit::testing
