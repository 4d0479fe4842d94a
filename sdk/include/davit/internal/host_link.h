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
Refusal RefusalOf(const Json& status);

// Runs operations on one handle. Each reply is read and released at once, so that replies do not
// accumulate in a long loop or on a plugin's own thread.
class HostLink {
 public:
  HostLink(const davit_host* host, davit_handle handle) : host_(host), handle_(handle) {}

  [[nodiscard]] HostLink WithHandle(davit_handle handle) const { return {host_, handle}; }

  [[nodiscard]] bool has_level_two() const { return host_->abi_level >= 2; }
  // An older host would ignore what it does not know, and so might store a dry run.
  void RequireLevelTwo(std::string_view feature) const;

  // For operations whose reply or failure the caller ignores. Invalid UTF-8 is replaced, so that
  // the host does not refuse a message that quotes it.
  davit_status Send(uint32_t operation, const Json& request) const;

  // Nothing for the status `tolerated`. Any other failure throws.
  [[nodiscard]] std::optional<Json> TryCall(uint32_t operation, std::string_view request,
                                            davit_status tolerated) const;

  Json Call(uint32_t operation, const Json& request) const;

  [[nodiscard]] std::optional<std::string> TryCallForText(uint32_t operation,
                                                          std::string_view request,
                                                          davit_status tolerated) const;

  [[nodiscard]] std::string CallForText(uint32_t operation, std::string_view request) const;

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
    ~Reply();

    davit_reply* get() { return &reply_; }
    [[nodiscard]] std::string_view text() const { return {reply_.bytes.data, reply_.bytes.size}; }

   private:
    const HostLink& link_;
    davit_reply reply_{sizeof(davit_reply), {}, 0};
  };

  // False for the status `tolerated`.
  bool Invoke(uint32_t operation, std::string_view request, davit_status tolerated,
              Reply& reply) const;

  const davit_host* host_;
  davit_handle handle_;
};

}  // namespace davit::internal

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/host_link.h"
#endif
