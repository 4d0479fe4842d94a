#pragma once

#include <chrono>

#include "host/base/clock.h"
#include "host/base/result.h"
#include "host/json/json_view.h"
#include "host/net/http.h"

namespace davit::kube {

// By default the API server answers with a timeout error after 60 s.
inline constexpr std::chrono::seconds kLongestServerWait(65);

base::Error ErrorFromStatus(json::JsonView status);
// The body is a Status, or any text from a proxy.
base::Error ErrorFromResponse(const net::Response& response);
// The error of a call that failed, or whose status is not 2xx.
base::Error ErrorOf(const base::Result<net::Response>& result);

}  // namespace davit::kube
