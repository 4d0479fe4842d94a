#pragma once

#include "davit/client.h"
#include "davit/internal/inline.h"

namespace davit {

DAVIT_INLINE bool Client::IsCancelled() const {
  return link_.Send(DAVIT_OP_CHECK_CANCELLED, {}) != DAVIT_OK;
}

DAVIT_INLINE void Client::RecordEvent(const Object& object, std::string_view reason,
                                      std::string_view message) const {
  Record(object, "Normal", reason, message);
}

DAVIT_INLINE void Client::RecordWarning(const Object& object, std::string_view reason,
                                        std::string_view message) const {
  Record(object, "Warning", reason, message);
}

DAVIT_INLINE void Client::LogDebug(std::string_view text, const Json& fields) const {
  Log("debug", text, fields);
}

DAVIT_INLINE void Client::LogInfo(std::string_view text, const Json& fields) const {
  Log("info", text, fields);
}

DAVIT_INLINE void Client::LogWarn(std::string_view text, const Json& fields) const {
  Log("warn", text, fields);
}

DAVIT_INLINE void Client::LogError(std::string_view text, const Json& fields) const {
  Log("error", text, fields);
}

DAVIT_INLINE Json Client::Invoke(uint32_t operation, const Json& request) const {
  return link_.Call(operation, request);
}

}  // namespace davit
