#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "sdk/testkit/authority.h"
#include "tests/support/socket_server.h"

namespace davit::test {

// A proxy that joins every client to one loopback port, whatever host it asks for.
class ForwardProxy {
 public:
  // `scheme` is http, https or socks5. An https proxy shows `identity`.
  ForwardProxy(std::string scheme, int target_port, testing::internal::Identity identity = {});

  std::string address() const { return server_.address(); }
  // All that the first client said before its tunnel opened.
  std::string FirstGreeting() const;

 private:
  void Serve(int socket);

  const std::string scheme_;
  const int target_port_;
  const testing::internal::Identity identity_;
  mutable std::mutex mutex_;
  std::vector<std::string> greetings_;
  SocketServer server_;
};

}  // namespace davit::test
