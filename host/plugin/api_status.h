#pragma once

#include <davit/abi.h>

#include <string_view>

namespace davit::plugin {

// The ABI's status for a call that the API server refused. The code 0 stands for no answer.
inline davit_status StatusOfRefusal(int http_code, std::string_view reason) {
  switch (http_code) {
    case 400:
    case 415:
    case 422:
      return DAVIT_INVALID;
    case 401:
    case 403:
      return DAVIT_FORBIDDEN;
    case 404:
      return DAVIT_NOT_FOUND;
    case 409:
      return reason == "AlreadyExists" ? DAVIT_ALREADY_EXISTS : DAVIT_CONFLICT;
    case 413:
      return DAVIT_TOO_LARGE;
    default:
      return http_code == 0 || http_code == 429 || http_code >= 500 ? DAVIT_UNAVAILABLE
                                                                    : DAVIT_ERROR;
  }
}

}  // namespace davit::plugin
