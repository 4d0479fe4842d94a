#pragma once

#include <string>
#include <utility>

#include "host/base/result.h"
#include "host/net/http.h"

namespace davit::shards {

// The requests of one step. Once one gets no answer, the rest are left for the next step.
class Round {
 public:
  // `options` are for each request.
  explicit Round(net::CallOptions options) : options_(std::move(options)) {}

  // Gives the result of request(options).
  template <typename Request>
  auto Send(const Request& request) -> decltype(request(net::CallOptions())) {
    if (unanswered_) return base::Failed(problem_);
    auto result = request(options_);
    // A conflict only says that another replica was first.
    if (result || result.error().code == 409) return result;
    unanswered_ = result.error().code == 0;
    if (problem_.empty()) problem_ = result.error().message;
    return result;
  }

  // The first failure. Empty if there was none.
  const std::string& problem() const { return problem_; }

 private:
  const net::CallOptions options_;
  bool unanswered_ = false;
  std::string problem_;
};

}  // namespace davit::shards
