#pragma once

#include <string>

#include "host/base/clock.h"
#include "host/base/json_view.h"
#include "host/base/result.h"
#include "host/net/http.h"

namespace davit::kube {

// By default the API server gives up on a request after 60 s, and says so.
inline constexpr std::chrono::seconds kLongestServerWait(65);

// Why a call to the API server failed. Decide on code and reason, never on the message.
struct ApiFailure {
  int code = 0;  // HTTP; 0 when no answer arrived.
  std::string reason;
  std::string message;
  std::string details;  // The Status's details as JSON, or empty.
  base::Duration retry_after{};
  base::ErrorKind kind = base::ErrorKind::kFailed;  // When `code` is 0.

  // The body is a Status, or any text from a proxy.
  static ApiFailure FromResponse(const net::Response& response);
  static ApiFailure FromStatus(base::JsonView status);
  static ApiFailure FromError(const base::Error& error);
  // Of a call that gave an error or a status outside 2xx.
  static ApiFailure Of(const base::Result<net::Response>& result);
};

}  // namespace davit::kube
