#pragma once

#include <stdexcept>
#include <string>
#include <utility>
#include <variant>

namespace davit::base {

enum class ErrorKind {
  kFailed,     // Anything without a kind of its own.
  kInvalid,    // The input is wrong, and would be wrong again.
  kTooLarge,   // A documented limit is passed.
  kNetwork,    // No connection, or it broke. A request may have arrived.
  kTimedOut,   // A request may have arrived.
  kCancelled,  // A request may have arrived.
  kWithheld,   // The caller's own last check said no; nothing was sent.
};

struct Error {
  ErrorKind kind = ErrorKind::kFailed;
  std::string message;
};

// A value, or the reason for its absence.
template <typename T, typename E = Error>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::in_place_index<0>, std::move(value)) {}
  Result(E error) : state_(std::in_place_index<1>, std::move(error)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() { return std::get<0>(state_); }
  const T& operator*() const { return std::get<0>(state_); }
  T* operator->() { return &std::get<0>(state_); }
  const T* operator->() const { return &std::get<0>(state_); }
  const E& error() const { return std::get<1>(state_); }

 private:
  std::variant<T, E> state_;
};

struct Ok {};
using Status = Result<Ok>;

// An operator's mistake in arguments, config or a plugin file. The message names file, place and
// cause. It ends a command with status 2, and makes a reload fail.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace davit::base
