#include "tests/support/socket_server.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <list>
#include <system_error>

namespace davit::test {
namespace {

sockaddr_in Loopback(int port) {
  return {.sin_family = AF_INET,
          .sin_port = htons(static_cast<uint16_t>(port)),
          .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

// Accepted sockets inherit the option.
os::UniqueFd NewSocket() {
  os::UniqueFd created(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  setsockopt(created.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return created;
}

struct Connection {
  os::UniqueFd socket;
  std::atomic<bool> finished = false;
  std::jthread thread;
};

}  // namespace

SocketServer::SocketServer(Handler handler) : handler_(std::move(handler)), listener_(NewSocket()) {
  sockaddr_in address = Loopback(0);
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(listener_.get(), generic, size) != 0 || listen(listener_.get(), SOMAXCONN) != 0 ||
      getsockname(listener_.get(), generic, &size) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot listen on loopback");
  }
  port_ = ntohs(address.sin_port);
  acceptor_ = std::jthread([this](const std::stop_token& stop) { Accept(stop); });
}

void SocketServer::Accept(const std::stop_token& stop) {
  std::list<Connection> connections;
  const std::stop_callback stop_listening(stop, [this] { shutdown(listener_.get(), SHUT_RDWR); });
  while (!stop.stop_requested()) {
    os::UniqueFd accepted(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!accepted) continue;
    connections.remove_if([](const Connection& old) { return old.finished.load(); });
    Connection& connection = connections.emplace_back();
    connection.socket = std::move(accepted);
    connection.thread = std::jthread([this, &connection, stop] {
      {
        const int fd = connection.socket.get();
        const std::stop_callback hang_up(stop, [fd] { shutdown(fd, SHUT_RDWR); });
        handler_(fd, stop);
      }
      connection.socket.Reset();
      connection.finished = true;
    });
  }
}

int PortOf(std::string_view address) {
  return std::stoi(std::string(address.substr(address.rfind(':') + 1)));
}

os::UniqueFd ConnectToLoopback(int port) {
  os::UniqueFd connected = NewSocket();
  const sockaddr_in address = Loopback(port);
  if (connect(connected.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return {};
  }
  return connected;
}

bool SendAll(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    if (sent > 0) bytes.remove_prefix(static_cast<size_t>(sent));
  }
  return true;
}

bool ReceiveSome(int socket, std::string& buffer) {
  std::array<char, 65536> bytes;
  const ssize_t received = TEMP_FAILURE_RETRY(recv(socket, bytes.data(), bytes.size(), 0));
  if (received > 0) buffer.append(bytes.data(), static_cast<size_t>(received));
  return received > 0;
}

void Pipe(int one, int other) {
  std::array<pollfd, 2> ends{{{one, POLLIN, 0}, {other, POLLIN, 0}}};
  while (poll(ends.data(), ends.size(), -1) > 0) {
    const size_t from = ends[0].revents != 0 ? 0 : 1;
    std::string bytes;
    if (!ReceiveSome(ends[from].fd, bytes) || !SendAll(ends[1 - from].fd, bytes)) return;
  }
}

}  // namespace davit::test
