#include "tests/bench/measure.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <iterator>
#include <sstream>
#include <thread>

#include "tests/support/plugin_objects.h"

namespace davit::bench {
namespace {

constexpr double kPatienceSeconds = 180;

std::string ProcFile(int pid, const char* name) {
  return testing::ReadFile(fmt::format("/proc/{}/{}", pid, name));
}

// The fields of /proc/PID/stat from the third, which follows the program's name.
Words StatFields(int pid) {
  const std::string stat = ProcFile(pid, "stat");
  std::istringstream text(stat.substr(stat.rfind(')') + 1));
  return {std::istream_iterator<std::string>(text), {}};
}

double SumOverFamily(int pid, const std::function<double(int)>& measure) {
  constexpr size_t kParent = 1;
  double sum = measure(pid);
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const int other = std::atoi(entry.path().filename().c_str());
    const Words fields = other > 0 ? StatFields(other) : Words();
    if (fields.size() > kParent && fields[kParent] == std::to_string(pid)) sum += measure(other);
  }
  return sum;
}

// Children that have ended are known only in clock ticks.
double OwnCpuSeconds(int pid) {
  constexpr size_t kEndedChildren = 13;
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0) {
    throw std::runtime_error(fmt::format("cannot read the CPU time of process {}", pid));
  }
  const Words fields = StatFields(pid);
  const double ticks =
      std::stod(fields.at(kEndedChildren)) + std::stod(fields.at(kEndedChildren + 1));
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9 +
         ticks / static_cast<double>(sysconf(_SC_CLK_TCK));
}

double StatusMib(const testing::Process& process, const std::string& field) {
  return SumOverFamily(process.pid(), [&](int pid) {
    const std::string status = ProcFile(pid, "status");
    const size_t at = status.find(field);
    if (at == std::string::npos) throw std::runtime_error("a measured process has ended");
    return std::stod(status.substr(at + field.size())) / 1024;
  });
}

}  // namespace

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void Pause(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

double Await(const std::string& what, const std::function<bool()>& condition,
             Clock::time_point start) {
  while (!condition()) {
    if (SecondsSince(start) > kPatienceSeconds) throw std::runtime_error("no sign of " + what);
    Pause(std::max(0.002, SecondsSince(start) / 100));
  }
  return SecondsSince(start);
}

double AwaitLog(testing::Process& process, const Words& parts, Clock::time_point start) {
  const auto logged = [&] {
    if (!process.Running()) throw std::runtime_error("a process has ended:\n" + process.Log());
    return !process.LogLines(parts).empty();
  };
  return Await(fmt::format("the log line \"{}\"", parts.front()), logged, start);
}

double CpuSeconds(const testing::Process& process) {
  return SumOverFamily(process.pid(), OwnCpuSeconds);
}
double RssMib(const testing::Process& process) { return StatusMib(process, "VmRSS:"); }
double PeakRssMib(const testing::Process& process) { return StatusMib(process, "VmHWM:"); }

double SettledCpuSeconds(const testing::Process& process) {
  double used = CpuSeconds(process);
  Await("a process coming to rest", [&] {
    Pause(0.25);
    const double before = std::exchange(used, CpuSeconds(process));
    return used - before < 0.002;
  });
  return used;
}

Host StartHost(const Json& config, const std::string& kubeconfig,
               testing::Environment environment) {
  environment["DAVIT_CACHE_MUTATION_DETECTOR"] = std::nullopt;
  return std::make_unique<testing::HostProcess>(testing::HostOptions{
      .config = config, .kubeconfig = kubeconfig, .environment = std::move(environment)});
}

void AwaitWorkers(testing::HostProcess& host, size_t plugins) {
  AwaitLog(host, {"workers started"});
  Await("every plugin's workers",
        [&] { return host.LogLines({"workers started"}).size() >= plugins; });
}

Json Unelected(const std::vector<Json>& plugins) {
  return testing::ConfigWith(plugins).Set("leaderElection.enabled", false);
}

Json Example(const std::string& example, const Json& settings, const std::string& name) {
  return {{"name", name.empty() ? example : name},
          {"path", fmt::format("{}/lib/davit/examples/{}.so", testing::InstallPrefix(), example)},
          {"config", settings}};
}

std::unique_ptr<testing::Process> StartKcm(const std::string& kubeconfig, const Words& flags) {
  Words command = {"kube-controller-manager", "--kubeconfig=" + kubeconfig, "--secure-port=0"};
  command.insert(command.end(), flags.begin(), flags.end());
  return std::make_unique<testing::Process>(command);
}

BundledPlugins::BundledPlugins(testing::ApiClient& client) {
  test::InstallPluginCrds(client, DAVIT_SOURCE_DIR);
  client.Create(testing::Ref("v1", "Namespace", "", "openshift-image-registry").With());
  client.Create(test::NewOperatorResource());
  cloud_.WriteKeys(keys_.path());
}

Json BundledPlugins::Config() const {
  const Json cloud = {{"endpoint", cloud_.url()},
                      {"region", test::UcloudStandIn::kRegion},
                      {"projectId", test::UcloudStandIn::kProjectId},
                      {"credentialsDir", keys_.path()}};
  return testing::ConfigWith(
      {{{"name", "lease-labeler"}, {"config", {{"label", "example.com/announcing"}}}},
       {{"name", "nodeca-daemon"}, {"config", {{"image", "registry.example.com/node-ca:1"}}}},
       {{"name", "vip-release"}, {"config", cloud}}});
}

}  // namespace davit::bench
