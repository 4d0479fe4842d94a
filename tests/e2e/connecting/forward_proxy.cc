#include "tests/e2e/connecting/forward_proxy.h"

#include <openssl/ssl.h>
#include <poll.h>

#include <array>
#include <csignal>
#include <memory>

#include "davit/testing/scratch.h"

namespace davit::test {
namespace {

// The client's side of the proxy, with or without TLS.
class Client {
 public:
  explicit Client(int socket) : socket_(socket) {}

  bool Secure(const testing::internal::Identity& identity) {
    const testing::TempDir folder;
    const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(
        SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
    const std::string pem = folder.Write("pem", identity.certificate + identity.key);
    SSL_CTX_use_certificate_file(context.get(), pem.c_str(), SSL_FILETYPE_PEM);
    SSL_CTX_use_PrivateKey_file(context.get(), pem.c_str(), SSL_FILETYPE_PEM);
    tls_.reset(SSL_new(context.get()));
    SSL_set_fd(tls_.get(), socket_);
    return SSL_accept(tls_.get()) == 1;
  }

  bool Receive(std::string& buffer) {
    if (!tls_) return ReceiveSome(socket_, buffer);
    std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record{};
    size_t size = 0;
    if (SSL_read_ex(tls_.get(), record.data(), record.size(), &size) != 1) return false;
    buffer.append(record.data(), size);
    return true;
  }

  bool Send(std::string_view bytes) {
    if (!tls_) return SendAll(socket_, bytes);
    return SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size())) > 0;
  }

  void Join(int server) {
    std::array<pollfd, 2> sides{{{socket_, POLLIN, 0}, {server, POLLIN, 0}}};
    while (poll(sides.data(), sides.size(), -1) > 0) {
      std::string up;
      std::string down;
      if (sides[0].revents != 0 && !(Receive(up) && SendAll(server, up))) return;
      if (sides[1].revents != 0 && !(ReceiveSome(server, down) && Send(down))) return;
    }
  }

 private:
  int socket_;
  std::unique_ptr<SSL, decltype(&SSL_free)> tls_{nullptr, SSL_free};
};

}  // namespace

ForwardProxy::ForwardProxy(std::string scheme, int target_port,
                           testing::internal::Identity identity)
    : scheme_(std::move(scheme)),
      target_port_(target_port),
      identity_(std::move(identity)),
      server_([this](int socket, const std::stop_token& /*stop*/) { Serve(socket); }) {
  std::signal(SIGPIPE, SIG_IGN);  // OpenSSL's own socket writes would raise it.
}

std::string ForwardProxy::FirstGreeting() const {
  const std::scoped_lock lock(mutex_);
  return greetings_.empty() ? "" : greetings_.front();
}

void ForwardProxy::Serve(int socket) {
  Client client(socket);
  if (scheme_ == "https" && !client.Secure(identity_)) return;
  // For SOCKS5: a password is wanted; it is right; the connection is made.
  const auto answers =
      scheme_ == "socks5"
          ? std::vector<std::string>{{5, 2}, {1, 0}, {5, 0, 0, 1, 127, 0, 0, 1, 0, 0}}
          : std::vector<std::string>{"HTTP/1.1 200 Connection established\r\n\r\n"};
  std::string greeting;
  for (const std::string& answer : answers) {
    if (!client.Receive(greeting) || !client.Send(answer)) return;
  }
  {
    const std::scoped_lock lock(mutex_);
    greetings_.push_back(greeting);
  }
  const os::UniqueFd server = ConnectToLoopback(target_port_);
  if (server) client.Join(server.get());
}

}  // namespace davit::test
