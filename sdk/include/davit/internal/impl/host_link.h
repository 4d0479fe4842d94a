#pragma once

#include "davit/internal/host_link.h"
#include "davit/internal/inline.h"

namespace davit::internal {

DAVIT_INLINE Refusal RefusalOf(const Json& status) {
  Refusal refusal{.reason = status["reason"].AsString()};
  for (const Json& cause : status["details"]["causes"].items()) {
    refusal.causes.push_back(
        {cause["reason"].AsString(), cause["message"].AsString(), cause["field"].AsString()});
  }
  return refusal;
}

DAVIT_INLINE void HostLink::RequireLevelTwo(std::string_view feature) const {
  if (has_level_two()) return;
  throw Error(std::string(feature) + " needs ABI level 2, but this host has level 1; upgrade Davit",
              DAVIT_UNSUPPORTED);
}

DAVIT_INLINE davit_status HostLink::Send(uint32_t operation, const Json& request) const {
  const std::string text = request.IsNull() ? "" : ToValidUtf8(request.Dump());
  return host_->invoke(handle_, operation, {text.data(), text.size()}, nullptr);
}

DAVIT_INLINE std::optional<Json> HostLink::TryCall(uint32_t operation, std::string_view request,
                                                   davit_status tolerated) const {
  Reply reply(*this);
  if (!Invoke(operation, request, tolerated, reply)) return std::nullopt;
  return reply.text().empty() ? Json() : Json::Parse(reply.text());
}

DAVIT_INLINE Json HostLink::Call(uint32_t operation, const Json& request) const {
  return TryCall(operation, request.Dump(), DAVIT_OK).value_or(Json());
}

DAVIT_INLINE std::optional<std::string> HostLink::TryCallForText(uint32_t operation,
                                                                 std::string_view request,
                                                                 davit_status tolerated) const {
  Reply reply(*this);
  if (!Invoke(operation, request, tolerated, reply)) return std::nullopt;
  return std::string(reply.text());
}

DAVIT_INLINE std::string HostLink::CallForText(uint32_t operation, std::string_view request) const {
  return TryCallForText(operation, request, DAVIT_OK).value_or("");
}

DAVIT_INLINE HostLink::Reply::~Reply() {
  if (reply_.id != 0) link_.host_->invoke(link_.handle_, DAVIT_OP_RELEASE, {}, &reply_);
}

DAVIT_INLINE bool HostLink::Invoke(uint32_t operation, std::string_view request,
                                   davit_status tolerated, Reply& reply) const {
  const davit_status status =
      host_->invoke(handle_, operation, {request.data(), request.size()}, reply.get());
  if (status == DAVIT_OK || status == tolerated) return status == DAVIT_OK;
  const Json failure = Json::TryParse(reply.text()).value_or(Json());
  std::string message = failure["message"].AsString();
  if (message.empty()) {
    message =
        "operation " + std::to_string(operation) + " failed with status " + std::to_string(status);
  }
  ThrowError(status, message, static_cast<int>(failure["code"].AsInt()), RefusalOf(failure));
}

}  // namespace davit::internal
