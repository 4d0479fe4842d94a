#include "host/net/call.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <system_error>

namespace davit::net {
namespace {

// Stands for "no limit", and cannot overflow when it is added to a time.
constexpr base::Duration kLongestLimit = std::chrono::hours(24 * 365);

int PollMilliseconds(base::Duration wait) {
  const auto rounded = std::chrono::ceil<std::chrono::milliseconds>(wait).count();
  return static_cast<int>(std::clamp<std::int64_t>(rounded, 0, 3'600'000));
}

base::Error TimedOut(std::string_view what, base::Duration limit) {
  return {base::ErrorKind::kTimedOut, fmt::format("{} {:.1f}s", what, base::Seconds(limit))};
}

}  // namespace

Call::Call(const CallOptions& options)
    : options_(options),
      limit_(std::min(options.timeout, kLongestLimit)),
      deadline_(base::SystemClock().Now() + limit_) {}

Call::Call(const Call& whole, base::Duration limit)
    : options_(whole.options_),
      limit_(std::min(limit, whole.limit_)),
      deadline_(std::min(whole.deadline_, base::SystemClock().Now() + limit)) {}

base::Status Call::Check() const {
  base::MonitoredLoop::Heartbeat();
  if (options_.cancel.stop_requested())
    return base::Error{base::ErrorKind::kCancelled, "cancelled"};
  if (Remaining() <= base::Duration::zero()) return TimedOut("timed out after", limit_);
  return base::Ok{};
}

base::Status Call::WaitFor(int socket, short events) const {
  const std::stop_callback on_cancel(options_.cancel, [socket] { shutdown(socket, SHUT_RDWR); });
  return Poll(socket, events, kLongestLimit);
}

base::Status Call::WaitForPipe(int pipe) const {
  return Poll(pipe, POLLIN, std::chrono::milliseconds(50));
}

base::Status Call::Poll(int fd, short events, base::Duration step) const {
  const base::Duration idle_limit =
      std::min(options_.idle_timeout.value_or(kLongestLimit), kLongestLimit);
  const base::TimePoint idle_deadline = base::SystemClock().Now() + idle_limit;
  while (true) {
    if (auto alive = Check(); !alive) return alive;
    const base::TimePoint now = base::SystemClock().Now();
    if (now >= idle_deadline) return TimedOut("timed out after a silence of", idle_limit);
    const base::Duration left = options_.time_left ? options_.time_left() : kLongestLimit;
    if (left <= base::Duration::zero()) return TimedOut("timed out after", limit_ - Remaining());

    pollfd entry{.fd = fd, .events = events};
    const base::Duration wait = std::min({deadline_ - now, idle_deadline - now, step, left});
    base::MonitoredLoop::Heartbeat(wait);
    if (poll(&entry, 1, PollMilliseconds(wait)) < 0 && errno != EINTR) return SystemError(errno);
    if (entry.revents != 0 && !options_.cancel.stop_requested()) return base::Ok{};
  }
}

base::Error During(std::string_view what, const base::Error& error) {
  return {error.kind, fmt::format("{}: {}", what, error.message)};
}

base::Error SystemError(int number) {
  return {base::ErrorKind::kNetwork, std::generic_category().message(number)};
}

}  // namespace davit::net
