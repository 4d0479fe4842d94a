#pragma once

#include <atomic>
#include <chrono>
#include <string>

#include "tests/support/socket_server.h"

namespace davit::test {

// A faulty network in front of a loopback server. TLS passes through it. Thread-safe.
//
//   TcpRelay relay(cluster().url());
//   StartHost({.config = config}, {.server = relay.url()});
class TcpRelay {
 public:
  enum class Mode {
    kForward,
    kRefuse,  // Every connection is closed, and each new one at once.
    kStall,   // Bytes are held, on new connections too, and delivered when forwarding resumes.
    kDrop,    // Connections are accepted and bytes are lost; one that lost any stays silent.
  };

  // `target` is 127.0.0.1:PORT, or a URL that ends in it.
  explicit TcpRelay(const std::string& target);

  std::string address() const { return server_.address(); }
  std::string url() const { return "https://" + address(); }

  void SetMode(Mode mode) { mode_ = mode; }
  // For the bytes that the server sends.
  void SetDelay(std::chrono::milliseconds delay) { delay_ = delay; }
  // These two affect only existing connections. Cut closes them. After Silence they stay open and
  // acknowledge packets, but carry no data, as when a middlebox drops their state.
  void Cut() { cut_below_ = accepted_.load(); }
  void Silence() { silent_below_ = accepted_.load(); }

  int accepted() const { return accepted_; }
  int open() const { return open_; }

 private:
  class Link;

  const int target_port_;
  std::atomic<Mode> mode_ = Mode::kForward;
  std::atomic<std::chrono::milliseconds> delay_{};
  std::atomic<int> accepted_ = 0;  // Connections are numbered from 0.
  std::atomic<int> open_ = 0;
  std::atomic<int> cut_below_ = 0;
  std::atomic<int> silent_below_ = 0;
  SocketServer server_;
};

}  // namespace davit::test
