#include "davit/testing/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <future>
#include <sstream>
#include <thread>

#include "davit/testing/scratch.h"
#include "host/os/subprocess.h"
#include "host/os/unique_fd.h"

namespace davit::testing {
namespace {

namespace fs = std::filesystem;

std::string Variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string CachedProgramFolder() {
  const std::string cache = Variable("XDG_CACHE_HOME");
  return (cache.empty() ? Variable("HOME") + "/.cache" : cache) + "/davit/bin";
}

os::UniqueFd Open(const std::string& path, int flags) {
  os::UniqueFd file(open(path.c_str(), flags | O_CLOEXEC, 0600));
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot open " + path);
  return file;
}

os::SpawnOptions Plan(const std::vector<std::string>& command, const ProcessOptions& options) {
  if (command.empty()) throw std::runtime_error("the command is empty");
  const std::string program = command[0].find('/') == std::string::npos
                                  ? FindProgram(command[0])
                                  : (fs::path(options.directory) / command[0]).string();
  if (access(program.c_str(), X_OK) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot run " + program);
  }
  // setpriv, of util-linux, sets the parent-death signal and then execs the program. The program
  // gets its own process group, so that Ctrl-C reaches only the test, which then stops it in order.
  os::SpawnOptions plan{.program = FindProgram("setpriv"),
                        .arguments = {"setpriv", "--pdeathsig", "KILL", fs::absolute(program)},
                        .environment = options.environment,
                        .directory = options.directory,
                        .own_process_group = true};
  plan.arguments.insert(plan.arguments.end(), command.begin() + 1, command.end());
  for (const char* name : {"KUBECONFIG", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"}) {
    plan.environment.try_emplace(name, std::nullopt);
  }
  return plan;
}

}  // namespace

std::string FindProgram(const std::string& name) {
  std::istringstream folders(Variable("KUBEBUILDER_ASSETS") + ":" + Variable("PATH") + ":" +
                             CachedProgramFolder());
  for (std::string folder; std::getline(folders, folder, ':');) {
    const fs::path path = fs::path(folder) / name;
    if (!folder.empty() && access(path.c_str(), X_OK) == 0 && !fs::is_directory(path)) return path;
  }
  throw std::runtime_error(fmt::format("{} is not in KUBEBUILDER_ASSETS, on PATH or in {}", name,
                                       CachedProgramFolder()));
}

std::string InstallPrefix() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&CachedProgramFolder), &library);
  return fs::canonical(library.dli_fname).parent_path().parent_path();
}

std::string DavitProgram() { return InstallPrefix() + "/bin/davit"; }

struct Process::State {
  TempDir folder;
  // The kernel kills the child when the thread that started it ends, so that thread has to stay.
  std::jthread parent;
  std::promise<void> release_parent;  // Destroying it lets `parent` end.
  std::unique_ptr<os::Subprocess> child;
};

Process::Process(const std::vector<std::string>& command, const ProcessOptions& options)
    : state_(std::make_unique<State>()) {
  const os::UniqueFd in = Open(state_->folder.Write("in", options.input), O_RDONLY);
  const os::UniqueFd out = Open(state_->folder / "out", O_WRONLY | O_CREAT | O_APPEND);
  const os::UniqueFd err = Open(state_->folder / "err", O_WRONLY | O_CREAT | O_APPEND);
  os::SpawnOptions plan = Plan(command, options);
  plan.descriptors = {{0, in.get()}, {1, out.get()}, {2, err.get()}};

  std::packaged_task spawn([&plan] { return os::Subprocess::Spawn(plan); });
  auto spawned = spawn.get_future();
  state_->parent = std::jthread(
      [spawn = std::move(spawn), released = state_->release_parent.get_future()]() mutable {
        spawn();
        released.wait();
      });
  auto child = spawned.get();
  if (!child) throw std::runtime_error(child.error().message);
  state_->child = std::move(*child);
}

Process::~Process() = default;

int Process::pid() const { return state_->child->pid(); }

void Process::Signal(int signal) { state_->child->Signal(signal); }

std::optional<int> Process::Wait(Duration timeout) {
  const std::optional<os::ExitStatus> exit = state_->child->Wait(timeout);
  if (!exit) return std::nullopt;
  return exit->signal != 0 ? 128 + exit->signal : exit->code;
}

std::optional<int> Process::Terminate(Duration timeout) {
  Signal(SIGTERM);
  return Wait(timeout);
}

void Process::Kill() {
  Signal(SIGKILL);
  Wait();
}

std::string Process::Output() const { return ReadFile(state_->folder / "out"); }

std::string Process::Log() const { return ReadFile(state_->folder / "err"); }

std::vector<std::string> Process::LogLines(const std::vector<std::string>& parts) const {
  std::vector<std::string> lines;
  std::istringstream log(Log());
  // A last line without its newline is still being written.
  for (std::string line; std::getline(log, line) && !log.eof();) {
    const auto in_line = [&](const std::string& part) { return line.find(part) != line.npos; };
    if (std::ranges::all_of(parts, in_line)) lines.push_back(line);
  }
  return lines;
}

bool Process::WaitForLog(const std::vector<std::string>& parts, Duration timeout) const {
  const auto logged = [&] { return !LogLines(parts).empty(); };
  return Eventually([&] { return logged() || state_->child->Wait({}); }, timeout) && logged();
}

CommandResult RunCommand(const std::vector<std::string>& command, const ProcessOptions& options,
                         Duration timeout) {
  Process process(command, options);
  const std::optional<int> status = process.Wait(timeout);
  if (!status) {
    throw std::runtime_error(fmt::format("{} did not end within {} ms:\n{}", command[0],
                                         timeout.count(), process.Log()));
  }
  return {.status = *status, .out = process.Output(), .err = process.Log()};
}

}  // namespace davit::testing
