#include "host/net/call.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "host/base/unique_fd.h"

namespace davit::net {
namespace {

// Stands for "no limit", and cannot overflow when it is added to a time.
constexpr base::Duration kLongestLimit = std::chrono::hours(24 * 365);

// A thread waits for one thing at a time, so one descriptor can wake all of its calls.
int WakeDescriptor() {
  thread_local base::UniqueFd wake;
  if (!wake) wake.Reset(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  return wake.get();
}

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
  if (options_.cancel.stop_requested())
    return base::Error{base::ErrorKind::kCancelled, "cancelled"};
  if (Remaining() <= base::Duration::zero()) return TimedOut("timed out after", limit_);
  return base::Ok{};
}

base::Status Call::WaitFor(int fd, short events) const {
  const int wake = WakeDescriptor();
  if (wake < 0) return SystemError(errno);
  const std::stop_callback on_cancel(options_.cancel, [wake] { eventfd_write(wake, 1); });
  const base::Duration idle_limit =
      std::min(options_.idle_timeout.value_or(kLongestLimit), kLongestLimit);
  const base::TimePoint idle_deadline = base::SystemClock().Now() + idle_limit;
  while (true) {
    if (auto alive = Check(); !alive) return alive;
    const base::TimePoint now = base::SystemClock().Now();
    if (now >= idle_deadline) return TimedOut("timed out after a silence of", idle_limit);

    std::array<pollfd, 2> entries{{{.fd = fd, .events = events}, {.fd = wake, .events = POLLIN}}};
    const int timeout = PollMilliseconds(std::min(deadline_, idle_deadline) - now);
    if (poll(entries.data(), entries.size(), timeout) < 0 && errno != EINTR) {
      return SystemError(errno);
    }
    if (entries[1].revents != 0) {
      eventfd_t count = 0;
      eventfd_read(wake, &count);  // It may have been meant for an earlier call.
    } else if (entries[0].revents != 0) {
      return base::Ok{};
    }
  }
}

base::Error During(std::string_view what, const base::Error& error) {
  return {error.kind, fmt::format("{}: {}", what, error.message)};
}

base::Error SystemError(int number) {
  return {base::ErrorKind::kNetwork, std::generic_category().message(number)};
}

}  // namespace davit::net
