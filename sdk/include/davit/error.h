// The SDK's errors. One that leaves a hook is an ordinary failure, which the host retries; any
// other exception counts as a panic.
#pragma once

#include <stdexcept>
#include <string>

#include "davit/abi.h"

namespace davit {

class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, davit_status status = DAVIT_ERROR, int http_code = 0)
      : std::runtime_error(message), status_(status), http_code_(http_code) {}

  [[nodiscard]] davit_status status() const { return status_; }
  // The API server's HTTP status, or 0 if the error is not its answer.
  [[nodiscard]] int http_code() const { return http_code_; }

 private:
  davit_status status_;
  int http_code_;
};

// The error of one status, so that a handler can catch just that.
template <davit_status kStatus>
class StatusError : public Error {
 public:
  explicit StatusError(const std::string& message, int http_code = 0)
      : Error(message, kStatus, http_code) {}
};

// abi.h says when each occurs.
using BadRequest = StatusError<DAVIT_BAD_REQUEST>;
using NotFound = StatusError<DAVIT_NOT_FOUND>;
using Conflict = StatusError<DAVIT_CONFLICT>;
using AlreadyExists = StatusError<DAVIT_ALREADY_EXISTS>;
using Invalid = StatusError<DAVIT_INVALID>;
using Forbidden = StatusError<DAVIT_FORBIDDEN>;
using Undeclared = StatusError<DAVIT_UNDECLARED>;
using NotLeader = StatusError<DAVIT_NOT_LEADER>;
using Cancelled = StatusError<DAVIT_CANCELLED>;
using Unavailable = StatusError<DAVIT_UNAVAILABLE>;
using NotSynced = StatusError<DAVIT_NOT_SYNCED>;
using TooLarge = StatusError<DAVIT_TOO_LARGE>;
// Outbound HTTP that a dry run did not send. A reconcile that does not catch it counts as done.
using DryRun = StatusError<DAVIT_DRY_RUN>;
// Thrown by a reconcile to fail without a retry.
using Terminal = StatusError<DAVIT_TERMINAL>;

namespace internal {

template <typename First, typename... Rest>
[[noreturn]] void ThrowMatching(davit_status status, const std::string& message, int http_code) {
  if (First error(message, http_code); error.status() == status) throw First(error);
  if constexpr (sizeof...(Rest) == 0) {
    throw Error(message, status, http_code);
  } else {
    ThrowMatching<Rest...>(status, message, http_code);
  }
}

}  // namespace internal

// Throws the type that belongs to `status`.
[[noreturn]] inline void ThrowError(davit_status status, const std::string& message,
                                    int http_code = 0) {
  internal::ThrowMatching<NotFound, Conflict, AlreadyExists, Invalid, Forbidden, Undeclared,
                          NotLeader, Cancelled, Unavailable, NotSynced, TooLarge, DryRun,
                          BadRequest, Terminal>(status, message, http_code);
}

}  // namespace davit
