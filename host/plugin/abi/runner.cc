#include "host/plugin/abi/runner.h"

#include <array>

#include "host/json/json_view.h"

namespace davit::plugin {

std::string HookResult::Message() const {
  const auto parsed = json::JsonView::Parse(answer);
  std::string message = parsed ? (*parsed)["message"].String() : "";
  if (!message.empty()) return message;
  return "the plugin gave status " + std::to_string(status) + " and no message";
}

std::string_view HookName(std::uint32_t hook) {
  constexpr std::array<std::string_view, 8> kNames = {
      "none", "manifest", "start", "leading", "not_leading", "change", "reconcile", "stop"};
  return kNames.at(hook < kNames.size() ? hook : 0);
}

bool IsOptionalHook(std::uint32_t hook) {
  return hook == DAVIT_HOOK_LEADING || hook == DAVIT_HOOK_NOT_LEADING || hook == DAVIT_HOOK_STOP;
}

}  // namespace davit::plugin
