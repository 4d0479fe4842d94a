#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "davit/abi.h"
#include "davit/c_json.h"
#include "davit/error.h"
#include "davit/json.h"
#include "davit/text.h"

namespace davit::internal {

// `status` is the API server's Status, or the host's reply that is made from one.
inline Refusal RefusalOf(const Json& status) {
  Refusal refusal{.reason = status["reason"].AsString()};
  for (const Json& cause : status["details"]["causes"].items()) {
    refusal.causes.push_back(
        {cause["reason"].AsString(), cause["message"].AsString(), cause["field"].AsString()});
  }
  return refusal;
}

// Runs operations on one handle. Each reply is read and released at once, so that replies do not
// accumulate in a long loop or on a plugin's own thread.
class HostLink {
 public:
  HostLink(const davit_host* host, davit_handle handle) : host_(host), handle_(handle) {}

  [[nodiscard]] HostLink WithHandle(davit_handle handle) const { return {host_, handle}; }

  [[nodiscard]] bool has_level_two() const { return host_->abi_level >= 2; }
  // An older host would ignore what it does not know, and so might store a dry run.
  void RequireLevelTwo(std::string_view feature) const {
    if (has_level_two()) return;
    throw Error(
        std::string(feature) + " needs ABI level 2, but this host has level 1; upgrade Davit",
        DAVIT_UNSUPPORTED);
  }

  // For operations whose reply or failure the caller ignores. Invalid UTF-8 is replaced, so that
  // the host does not refuse a message that quotes it.
  davit_status Send(uint32_t operation, const Json& request) const {
    const std::string text = request.IsNull() ? "" : ToValidUtf8(request.Dump());
    return host_->invoke(handle_, operation, {text.data(), text.size()}, nullptr);
  }

  // Nothing for the status `tolerated`. Any other failure throws.
  [[nodiscard]] std::optional<Json> TryCall(uint32_t operation, std::string_view request,
                                            davit_status tolerated) const {
    Reply reply(*this);
    if (!Invoke(operation, request, tolerated, reply)) return std::nullopt;
    return reply.text().empty() ? Json() : Json::Parse(reply.text());
  }

  Json Call(uint32_t operation, const Json& request) const {
    return TryCall(operation, request.Dump(), DAVIT_OK).value_or(Json());
  }

  [[nodiscard]] std::optional<std::string> TryCallForText(uint32_t operation,
                                                          std::string_view request,
                                                          davit_status tolerated) const {
    Reply reply(*this);
    if (!Invoke(operation, request, tolerated, reply)) return std::nullopt;
    return std::string(reply.text());
  }

  [[nodiscard]] std::string CallForText(uint32_t operation, std::string_view request) const {
    return TryCallForText(operation, request, DAVIT_OK).value_or("");
  }

  // Calls `visit` with the text of each element of the reply's "items".
  template <typename Visitor>
  void ForEachItem(uint32_t operation, std::string_view request, const Visitor& visit) const {
    Reply reply(*this);
    Invoke(operation, request, DAVIT_OK, reply);
    davit_json_iterator item = davit_json_iterate(davit_json_get(reply.get()->bytes, "items"));
    while (davit_json_next(&item)) visit(std::string_view(item.value.data, item.value.size));
  }

 private:
  class Reply {
   public:
    explicit Reply(const HostLink& link) : link_(link) {}
    Reply(const Reply&) = delete;
    Reply& operator=(const Reply&) = delete;
    ~Reply() {
      if (reply_.id != 0) link_.host_->invoke(link_.handle_, DAVIT_OP_RELEASE, {}, &reply_);
    }

    davit_reply* get() { return &reply_; }
    [[nodiscard]] std::string_view text() const { return {reply_.bytes.data, reply_.bytes.size}; }

   private:
    const HostLink& link_;
    davit_reply reply_{sizeof(davit_reply), {}, 0};
  };

  // False for the status `tolerated`.
  bool Invoke(uint32_t operation, std::string_view request, davit_status tolerated,
              Reply& reply) const {
    const davit_status status =
        host_->invoke(handle_, operation, {request.data(), request.size()}, reply.get());
    if (status == DAVIT_OK || status == tolerated) return status == DAVIT_OK;
    const Json failure = Json::TryParse(reply.text()).value_or(Json());
    std::string message = failure["message"].AsString();
    if (message.empty()) {
      message = "operation " + std::to_string(operation) + " failed with status " +
                std::to_string(status);
    }
    ThrowError(status, message, static_cast<int>(failure["code"].AsInt()), RefusalOf(failure));
  }

  const davit_host* host_;
  davit_handle handle_;
};

}  // namespace davit::internal
