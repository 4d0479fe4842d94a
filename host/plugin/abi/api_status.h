#pragma once

#include <davit/abi.h>

#include <string_view>

#include "host/base/result.h"

namespace davit::plugin {

// The ABI's status for a call that the API server refused. The code 0 stands for no answer.
inline davit_status StatusOfResponse(int http_code, std::string_view reason) {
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

// The ABI's status for an operation that the host could not carry out.
inline davit_status StatusOf(base::ErrorKind kind) {
  using enum base::ErrorKind;
  switch (kind) {
    case kInvalid:
      return DAVIT_BAD_REQUEST;
    case kTooLarge:
      return DAVIT_TOO_LARGE;
    case kCancelled:
    case kWithheld:
      return DAVIT_CANCELLED;
    case kUnsupported:
      return DAVIT_UNSUPPORTED;
    case kUndeclared:
      return DAVIT_UNDECLARED;
    case kNotLeader:
      return DAVIT_NOT_LEADER;
    case kNotSynced:
      return DAVIT_NOT_SYNCED;
    case kDryRun:
      return DAVIT_DRY_RUN;
    case kFailed:
    case kNetwork:
    case kTimedOut:
      break;
  }
  return DAVIT_UNAVAILABLE;
}

}  // namespace davit::plugin
