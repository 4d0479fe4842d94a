#include "host/election/election.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <random>

#include "host/base/liveness.h"
#include "host/election/elector.h"
#include "host/os/thread.h"

namespace davit::election {
namespace {

// HOSTNAME_UUID, so that a restarted process does not mistake the old process's Lease for its own.
std::string NewIdentity() {
  std::random_device random;
  return fmt::format("{}_{:08x}-{:04x}-4{:03x}-{:04x}-{:04x}{:08x}", HostName(), random(),
                     random() & 0xffffU, random() & 0xfffU, (random() & 0x3fffU) | 0x8000U,
                     random() & 0xffffU, random());
}

class RunningElection final : public Election {
 public:
  RunningElection(std::shared_ptr<kube::Api> api, Settings settings,
                  std::shared_ptr<observe::MetricSet> metrics, OnElected on_elected)
      : elector_(std::move(api), base::SystemClock(), std::move(settings), NewIdentity(),
                 std::move(metrics), std::move(on_elected)),
        thread_(os::StartThread("election", [this](const std::stop_token& stop) {
          const base::MonitoredLoop loop("leader election");
          while (!stop.stop_requested()) elector_.Step(stop);
        })) {}

  LeaderStatus status() const override { return elector_.status(); }
  void StopContending() override { elector_.StopContending(); }

  void Release(base::Duration timeout) override {
    thread_ = {};
    elector_.Release(timeout);
  }

 private:
  Elector elector_;
  std::jthread thread_;
};

}  // namespace

std::string HostName() {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), host.size() - 1);
  return host.data();
}

std::unique_ptr<Election> Election::Start(std::shared_ptr<kube::Api> api, Settings settings,
                                          std::shared_ptr<observe::MetricSet> metrics,
                                          OnElected on_elected) {
  return std::make_unique<RunningElection>(std::move(api), std::move(settings), std::move(metrics),
                                           std::move(on_elected));
}

}  // namespace davit::election
