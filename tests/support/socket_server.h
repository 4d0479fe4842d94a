#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>

#include "host/os/unique_fd.h"

namespace davit::test {

// Accepts TCP connections on a free loopback port, and gives each a thread. Destroying it stops
// them all, shuts their sockets down and waits for them.
class SocketServer {
 public:
  using Handler = std::function<void(int socket, const std::stop_token& stop)>;

  explicit SocketServer(Handler handler);

  int port() const { return port_; }
  std::string address() const { return "127.0.0.1:" + std::to_string(port_); }

 private:
  void Accept(const std::stop_token& stop);

  Handler handler_;
  os::UniqueFd listener_;
  int port_ = 0;
  std::jthread acceptor_;
};

// The port of "127.0.0.1:PORT", or of a URL that ends in one.
int PortOf(std::string_view address);
// Empty if nothing listens there.
os::UniqueFd ConnectToLoopback(int port);
// False if the connection broke.
bool SendAll(int socket, std::string_view bytes);
// Waits for bytes, and appends them. False at the connection's end.
bool ReceiveSome(int socket, std::string& buffer);
// Copies bytes both ways until either connection ends.
void Pipe(int one, int other);

}  // namespace davit::test
