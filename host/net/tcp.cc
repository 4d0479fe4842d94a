#include "host/net/tcp.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <map>
#include <thread>
#include <vector>

#include "host/base/mutex.h"
#include "host/net/url.h"
#include "host/os/thread.h"
#include "host/os/unique_fd.h"

namespace davit::net {
namespace {

struct Address {
  sockaddr_storage storage{};
  socklen_t size = 0;
};
using Addresses = base::Result<std::vector<Address>>;

Addresses LookUp(const std::string& host, std::uint16_t port) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first);
  if (error != 0) return base::Error{base::ErrorKind::kNetwork, gai_strerror(error)};
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> list(first, freeaddrinfo);
  std::vector<Address> addresses;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    Address& address = addresses.emplace_back(Address{.size = entry->ai_addrlen});
    std::memcpy(&address.storage, entry->ai_addr, entry->ai_addrlen);
  }
  return addresses;
}

struct Answer {
  base::Mutex mutex;
  std::condition_variable_any arrived;
  std::optional<Addresses> addresses GUARDED_BY(mutex);
};

// getaddrinfo cannot be interrupted, so it runs on a detached thread. Callers share a look-up that
// is in progress; otherwise time-outs would pile up threads and sockets.
std::shared_ptr<Answer> StartLookUp(const std::string& host, std::uint16_t port) {
  struct UnderWay {
    base::Mutex mutex;
    std::map<std::pair<std::string, std::uint16_t>, std::shared_ptr<Answer>> answers
        GUARDED_BY(mutex);
  };
  static auto* const under_way = new UnderWay;  // Detached threads may outlive statics.
  const base::MutexLock lock(under_way->mutex);
  if (const auto same = under_way->answers.find({host, port}); same != under_way->answers.end()) {
    return same->second;
  }
  auto answer = std::make_shared<Answer>();
  auto thread =
      os::TryStartThread("resolve", [answer, host, port](const std::stop_token& /*stop*/) {
        Addresses addresses = LookUp(host, port);
        const base::MutexLock table_lock(under_way->mutex);
        const base::MutexLock lock(answer->mutex);
        under_way->answers.erase({host, port});
        answer->addresses = std::move(addresses);
        answer->arrived.notify_all();
      });
  if (!thread) {
    const base::MutexLock answer_lock(answer->mutex);
    answer->addresses = base::Error{base::ErrorKind::kNetwork, thread.error().message};
    return answer;
  }
  thread->detach();
  return under_way->answers[{host, port}] = answer;
}

Addresses Resolve(const std::string& host, std::uint16_t port, const Call& call) {
  if (ParseIpAddress(host)) return LookUp(host, port);
  const auto answer = StartLookUp(host, port);
  base::MutexLock lock(answer->mutex);
  const auto waited = call.WaitFor(answer->arrived, lock, [&]() REQUIRES(answer->mutex) {
    return answer->addresses.has_value();
  });
  return answer->addresses ? *answer->addresses : waited.error();
}

class TcpStream final : public Stream {
 public:
  explicit TcpStream(os::UniqueFd socket) : socket_(std::move(socket)) {}

  base::Result<std::string_view> Receive(const Call& call) override {
    if (partial_read_ && call.options().bulk) std::this_thread::sleep_for(kBatchDelay);
    while (true) {
      auto ready = drained_ ? call.WaitFor(socket_.get(), POLLIN) : call.Check();
      if (!ready) return ready.error();
      const ssize_t size = recv(socket_.get(), buffer_.data(), buffer_.size(), 0);
      drained_ = size < std::ssize(buffer_);
      partial_read_ = drained_ && size >= kMinPartialRead;
      if (size >= 0) return std::string_view(buffer_.data(), size);
      if (errno != EAGAIN && errno != EINTR) return SystemError(errno);
    }
  }

  base::Status Send(std::string_view bytes, const Call& call) override {
    while (!bytes.empty()) {
      if (auto alive = call.Check(); !alive) return alive;
      const ssize_t size = send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (size >= 0) {
        bytes.remove_prefix(size);
      } else if (errno != EAGAIN && errno != EINTR) {
        return SystemError(errno);
      } else if (auto ready = call.WaitFor(socket_.get(), POLLOUT); !ready) {
        return ready;
      }
    }
    return base::Ok{};
  }

  bool IsQuiet() const override {
    char next = 0;
    return recv(socket_.get(), &next, 1, MSG_PEEK) < 0 && errno == EAGAIN;
  }

 private:
  // The API server writes a list in pieces of a few KiB, and waking for each costs more than
  // parsing it. So pause after a partial read. A fast sender fills the buffer and causes no pause.
  static constexpr std::chrono::milliseconds kBatchDelay{2};
  static constexpr ssize_t kMinPartialRead = 2048;

  os::UniqueFd socket_;
  bool partial_read_ = false;
  // After a short read the next would find nothing, so that system call is saved.
  bool drained_ = true;
  // Left uninitialized, so that only the pages that are used take memory.
  std::array<char, size_t{64} << 10U> buffer_;
};

void SetOption(const os::UniqueFd& socket, int level, int name, int value) {
  setsockopt(socket.get(), level, name, &value, sizeof value);
}

base::Result<std::unique_ptr<Stream>> ConnectTo(const Address& address, const Call& call) {
  os::UniqueFd fd(socket(address.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!fd) return SystemError(errno);
  constexpr int kKeepAliveSeconds = 30;
  SetOption(fd, IPPROTO_TCP, TCP_NODELAY, 1);
  SetOption(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
  SetOption(fd, IPPROTO_TCP, TCP_KEEPIDLE, kKeepAliveSeconds);
  SetOption(fd, IPPROTO_TCP, TCP_KEEPINTVL, kKeepAliveSeconds);

  const auto* const target = reinterpret_cast<const sockaddr*>(&address.storage);
  if (connect(fd.get(), target, address.size) != 0 && errno != EINPROGRESS) {
    return SystemError(errno);
  }
  if (auto ready = call.WaitFor(fd.get(), POLLOUT); !ready) return ready.error();
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(fd.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  if (error != 0) return SystemError(error);
  return std::unique_ptr<Stream>(std::make_unique<TcpStream>(std::move(fd)));
}

}  // namespace

base::Result<std::unique_ptr<Stream>> ConnectTcp(const std::string& host, std::uint16_t port,
                                                 const Call& call) {
  const Addresses addresses = Resolve(host, port, call);
  if (!addresses) return During("cannot resolve " + host, addresses.error());
  base::Error failure{base::ErrorKind::kNetwork, "it has no address"};
  auto untried = std::ssize(*addresses);
  for (const Address& address : *addresses) {
    // Split the time, so that an address that does not answer leaves some for the others.
    auto stream = ConnectTo(address, Call(call, call.Remaining() / untried--));
    if (stream) return stream;
    failure = stream.error();
    if (!call.Check()) break;
  }
  return During("cannot connect to " + JoinHostPort(host, port), failure);
}

}  // namespace davit::net
