// Starting the two contenders, and reading their clocks and memory. Failures throw.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "davit/json.h"
#include "davit/testing/control_plane.h"
#include "davit/testing/host_process.h"
#include "tests/support/ucloud_stand_in.h"

namespace davit::bench {

using Clock = std::chrono::steady_clock;
using Host = std::unique_ptr<testing::HostProcess>;
using Words = std::vector<std::string>;

inline constexpr double kMicro = 1e6;
inline const testing::Environment kWithoutHistory = {{"DAVIT_HISTORY_KIB", "0"}};

double SecondsSince(Clock::time_point start);
void Pause(double seconds);
// Asks every 2 ms, or every hundredth of the time so far. Returns the seconds since `start`.
double Await(const std::string& what, const std::function<bool()>& condition,
             Clock::time_point start = Clock::now());
double AwaitLog(testing::Process& process, const Words& parts,
                Clock::time_point start = Clock::now());

// These cover the process and its children.
double CpuSeconds(const testing::Process& process);
double RssMib(const testing::Process& process);
double PeakRssMib(const testing::Process& process);
// Waits until the process has next to nothing left to do, and gives its CpuSeconds.
double SettledCpuSeconds(const testing::Process& process);

// With the mutation detector off, as in production.
Host StartHost(const Json& config, const std::string& kubeconfig,
               testing::Environment environment = {});
// Until the config's `plugins` plugins have started their workers.
void AwaitWorkers(testing::HostProcess& host, size_t plugins = 1);
// A config with no leader election.
Json Unelected(const std::vector<Json>& plugins);
// The config's entry for an example.
Json Example(const std::string& example, const Json& settings, const std::string& name = {});

std::unique_ptr<testing::Process> StartKcm(const std::string& kubeconfig, const Words& flags);

// What the three bundled plugins need in order to run, and their entries in a config.
class BundledPlugins {
 public:
  explicit BundledPlugins(testing::ApiClient& client);

  Json Config() const;
  test::UcloudStandIn& cloud() { return cloud_; }

 private:
  test::UcloudStandIn cloud_;
  testing::TempDir keys_;
};

}  // namespace davit::bench
