// The SDK's errors. One that leaves a hook is an ordinary failure, which the host retries; any
// other exception counts as a panic.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "davit/abi.h"

namespace davit {

// One thing that the API server found wrong, as in metav1.StatusCause.
struct StatusCause {
  std::string reason{};  // Such as "FieldValueRequired".
  std::string message{};
  std::string field{};  // Such as "spec.replicas".
};

// What the API server says of a refusal, beside its code and message.
struct Refusal {
  std::string reason{};
  std::vector<StatusCause> causes{};
};

class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, davit_status status = DAVIT_ERROR, int http_code = 0,
                 Refusal refusal = {})
      : std::runtime_error(message),
        status_(status),
        http_code_(http_code),
        refusal_(std::make_shared<Refusal>(std::move(refusal))) {}
  Error(const Error&) = default;
  Error& operator=(const Error&) = default;
  ~Error() override = default;

  [[nodiscard]] davit_status status() const { return status_; }
  // The API server's HTTP status, or 0 if the error is not its answer.
  [[nodiscard]] int http_code() const { return http_code_; }
  // The API server's, such as "Expired" or "TooManyRequests". Empty if it gave none.
  [[nodiscard]] const std::string& reason() const { return refusal_->reason; }
  [[nodiscard]] const std::vector<StatusCause>& causes() const { return refusal_->causes; }

 private:
  davit_status status_;
  int http_code_;
  std::shared_ptr<const Refusal> refusal_;  // Copying an exception must not throw.
};

// The error of one status, so that a handler can catch just that.
template <davit_status kStatus>
class StatusError : public Error {
 public:
  explicit StatusError(const std::string& message, int http_code = 0, Refusal refusal = {})
      : Error(message, kStatus, http_code, std::move(refusal)) {}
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

template <davit_status... kStatuses>
[[noreturn]] void ThrowMatching(davit_status status, const std::string& message, int http_code,
                                const Refusal& refusal) {
  ((status == kStatuses ? throw StatusError<kStatuses>(message, http_code, refusal) : void()), ...);
  throw Error(message, status, http_code, refusal);
}

}  // namespace internal

// Throws the type that belongs to `status`.
[[noreturn]] inline void ThrowError(davit_status status, const std::string& message,
                                    int http_code = 0, const Refusal& refusal = {}) {
  internal::ThrowMatching<DAVIT_NOT_FOUND, DAVIT_CONFLICT, DAVIT_ALREADY_EXISTS, DAVIT_INVALID,
                          DAVIT_FORBIDDEN, DAVIT_UNDECLARED, DAVIT_NOT_LEADER, DAVIT_CANCELLED,
                          DAVIT_UNAVAILABLE, DAVIT_NOT_SYNCED, DAVIT_TOO_LARGE, DAVIT_DRY_RUN,
                          DAVIT_BAD_REQUEST, DAVIT_TERMINAL>(status, message, http_code, refusal);
}

}  // namespace davit
