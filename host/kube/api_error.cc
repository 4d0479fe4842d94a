#include "host/kube/api_error.h"

#include <fmt/core.h>

#include <algorithm>

namespace davit::kube {
namespace {

constexpr size_t kMaxQuotedBytes = 200;

base::Duration RetryAfter(json::JsonView seconds) {
  constexpr std::int64_t kLongestSeconds = 600;
  return std::chrono::seconds(
      std::clamp<std::int64_t>(seconds.Int().value_or(0), 0, kLongestSeconds));
}

}  // namespace

base::Error ErrorFromStatus(json::JsonView status) {
  const json::JsonView details = status["details"];
  return {.message = status["message"].String(),
          .code = static_cast<int>(status["code"].Int().value_or(500)),
          .reason = status["reason"].String(),
          .details = std::string(details.is_object() ? details.text() : ""),
          .retry_after = RetryAfter(details["retryAfterSeconds"])};
}

base::Error ErrorFromResponse(const net::Response& response) {
  base::Error failure;
  const auto body = json::JsonView::Parse(response.body);
  if (body && (*body)["kind"].IsString("Status")) failure = ErrorFromStatus(*body);
  failure.code = response.status;
  if (failure.message.empty()) {
    std::string_view text = std::string_view(response.body).substr(0, kMaxQuotedBytes);
    text = text.substr(0, text.find_last_not_of(" \r\n") + 1);
    failure.message = fmt::format("HTTP {}{}{}", response.status, text.empty() ? "" : ": ", text);
  }
  if (const auto header = net::FindHeader(response.headers, "Retry-After")) {
    failure.retry_after = RetryAfter(json::JsonView::Trusted(*header));
  }
  return failure;
}

base::Error ErrorOf(const base::Result<net::Response>& result) {
  return result ? ErrorFromResponse(*result) : result.error();
}

}  // namespace davit::kube
