#include "host/plugin/abi/runner.h"

#include <algorithm>

#include "host/json/json_view.h"

namespace davit::plugin {

std::string HookResult::Message() const {
  const auto parsed = json::JsonView::Parse(answer);
  std::string message = parsed ? (*parsed)["message"].String() : "";
  if (!message.empty()) return message;
  return "the plugin gave status " + std::to_string(status) + " and no message";
}

HookInfo FindHook(std::uint32_t number) {
  const auto* const found = std::ranges::find(kHooks, number, &HookInfo::number);
  return found == kHooks.end() ? HookInfo{number, "none"} : *found;
}

}  // namespace davit::plugin
