#pragma once

#include <chrono>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>

namespace davit::base {

// The host has one type of error, and functions return it in a Result. Only code that reads nested
// input, or runs a plugin's operation, throws it, as a StatusError; its header then says so.

enum class ErrorKind {
  kFailed,       // Anything without a kind of its own.
  kInvalid,      // The input is wrong, and would be wrong again. A command ends with status 2.
  kTooLarge,     // A documented limit is exceeded.
  kNetwork,      // No usable answer. A request may have arrived.
  kTimedOut,     // A request may have arrived.
  kCancelled,    // A request may have arrived.
  kWithheld,     // CallOptions::may_send returned false; nothing was sent.
  kUnsupported,  // The host has no such operation.
  kUndeclared,   // The plugin's manifest does not declare it.
  kNotLeader,
  kNotSynced,
  kDryRun,
};

struct Error {
  ErrorKind kind = ErrorKind::kFailed;
  std::string message;
  // The rest is from the API server's Status, if it answered. Decide on these, not on the message.
  int code = 0;
  std::string reason;
  std::string details;  // JSON, or empty. For a plugin's wrong setting, its path.
  std::chrono::nanoseconds retry_after{};
};

inline Error Failed(std::string message) { return {ErrorKind::kFailed, std::move(message)}; }
inline Error Invalid(std::string message) { return {ErrorKind::kInvalid, std::move(message)}; }

// A value or an Error.
template <typename T>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::in_place_index<0>, std::move(value)) {}
  Result(Error error) : state_(std::in_place_index<1>, std::move(error)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() { return std::get<0>(state_); }
  const T& operator*() const { return std::get<0>(state_); }
  T* operator->() { return &std::get<0>(state_); }
  const T* operator->() const { return &std::get<0>(state_); }
  const Error& error() const { return std::get<1>(state_); }

 private:
  std::variant<T, Error> state_;
};

struct Ok {};
using Status = Result<Ok>;

class StatusError : public std::runtime_error {
 public:
  StatusError(ErrorKind kind, const std::string& message) : runtime_error(message), kind_(kind) {}
  explicit StatusError(const Error& error) : StatusError(error.kind, error.message) {}

  ErrorKind kind() const { return kind_; }
  Error error() const { return {kind_, what()}; }

 private:
  ErrorKind kind_;
};

// For a mistake in arguments, a config or a plugin's file. The message names the place and the
// cause.
inline StatusError InvalidInput(const std::string& message) {
  return {ErrorKind::kInvalid, message};
}

}  // namespace davit::base
