#pragma once

#include <string>

#include "host/base/clock.h"
#include "host/base/result.h"
#include "host/json/json_view.h"
#include "host/net/http.h"

namespace davit::kube {

// By default the API server gives up on a request after 60 s, and says so.
inline constexpr std::chrono::seconds kLongestServerWait(65);

base::Error ErrorFromStatus(json::JsonView status);
// The body is a Status, or any text from a proxy.
base::Error ErrorFromResponse(const net::Response& response);
// Of a call that gave an error, or a status outside 2xx.
base::Error ErrorOf(const base::Result<net::Response>& result);

}  // namespace davit::kube
