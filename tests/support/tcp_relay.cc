#include "tests/support/tcp_relay.h"

#include <poll.h>

#include <array>
#include <deque>

namespace davit::test {

// One relayed connection.
class TcpRelay::Link {
 public:
  Link(const TcpRelay& relay, int number, int client, int server)
      : relay_(relay),
        number_(number),
        flows_{{{.from = client, .to = server}, {.from = server, .to = client, .delayed = true}}} {}

  // False when the connection is over.
  bool Step() {
    constexpr int kTickMs = 10;  // How soon a new order, or bytes that are due, are noticed.
    std::array<pollfd, 2> ready{};
    for (size_t i = 0; i < flows_.size(); ++i) {
      ready[i] = {.fd = flows_[i].ended ? -1 : flows_[i].from, .events = POLLIN};
    }
    poll(ready.data(), ready.size(), kTickMs);
    const Mode mode = relay_.mode_;
    if (mode == Mode::kRefuse || number_ < relay_.cut_below_) return false;
    for (size_t i = 0; i < flows_.size(); ++i) {
      if (ready[i].revents != 0) Receive(flows_[i], mode);
    }
    if (lost_bytes_ || number_ < relay_.silent_below_) {
      for (Flow& flow : flows_) flow.held.clear();
      return !flows_[0].ended;  // Not even the server's hanging up gets through.
    }
    return mode == Mode::kStall || (Deliver(flows_[0]) && Deliver(flows_[1]));
  }

 private:
  using Clock = std::chrono::steady_clock;
  struct Flow {
    int from;
    int to;
    bool delayed = false;
    bool ended = false;
    std::deque<std::pair<Clock::time_point, std::string>> held;
  };

  void Receive(Flow& flow, Mode mode) {
    std::string bytes;
    flow.ended = !ReceiveSome(flow.from, bytes);
    flow.held.emplace_back(Clock::now(), std::move(bytes));
    if (mode == Mode::kDrop) lost_bytes_ = true;
  }

  bool Deliver(Flow& flow) const {
    const auto due = Clock::now() - (flow.delayed ? relay_.delay_.load() : Clock::duration());
    for (; !flow.held.empty() && flow.held.front().first <= due; flow.held.pop_front()) {
      if (!SendAll(flow.to, flow.held.front().second)) return false;
    }
    return !flow.ended || !flow.held.empty();
  }

  const TcpRelay& relay_;
  const int number_;
  std::array<Flow, 2> flows_;
  bool lost_bytes_ = false;
};

TcpRelay::TcpRelay(const std::string& target)
    : target_port_(PortOf(target)), server_([this](int client, const std::stop_token& stop) {
        const int number = accepted_++;
        if (mode_ == Mode::kRefuse) return;
        const os::UniqueFd server = ConnectToLoopback(target_port_);
        if (!server) return;
        ++open_;
        Link link(*this, number, client, server.get());
        while (!stop.stop_requested() && link.Step()) {
        }
        --open_;
      }) {}

}  // namespace davit::test
