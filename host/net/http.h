#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "host/base/clock.h"

namespace davit::net {

struct Header {
  std::string name;
  std::string value;
};
using Headers = std::vector<Header>;
using HeaderNames = std::span<const std::string_view>;

// Names compare without regard to case.
bool IsSameHeader(std::string_view name, std::string_view other);
std::optional<std::string_view> FindHeader(const Headers& headers, std::string_view name);

struct Request {
  std::string method = "GET";
  std::string target;  // Path and query, already encoded.
  Headers headers;
  std::string body;
};

struct Response {
  int status = 0;
  Headers headers;
  std::string body;

  bool ok() const { return status >= 200 && status < 300; }
};

struct CallOptions {
  // For the whole call, connecting and retries included. Exceeding it gives kTimedOut.
  base::Duration timeout = std::chrono::seconds(30);
  // The longest wait for the peer. Exceeding it gives kTimedOut.
  std::optional<base::Duration> idle_timeout;
  // For a limit that depends on what has arrived. Called before each wait, and again when the time
  // that it returned has passed. Zero or less gives kTimedOut.
  std::function<base::Duration()> time_left;
  // Ends the call at once, from any thread, with kCancelled.
  std::stop_token cancel;
  // Called after all waiting and connecting, just before each attempt is sent. False gives
  // kWithheld.
  std::function<bool()> may_send;
  // Reads a long reply in fewer, larger pieces, at the cost of a little latency.
  bool bulk = false;
  // For a body that is not streamed. Exceeding it gives kTooLarge.
  size_t max_reply_bytes = size_t{128} << 20U;
};

// Receives a 2xx reply's body as it arrives, on the caller's thread.
class BodySink {
 public:
  virtual ~BodySink() = default;
  virtual void OnOpen() {}
  // False ends the call early, without an error, and closes its connection.
  virtual bool OnData(std::string_view bytes) = 0;
};

}  // namespace davit::net
