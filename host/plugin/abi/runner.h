#pragma once

#include <davit/abi.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "host/os/subprocess.h"

namespace davit::plugin {

inline constexpr size_t kMaxRequestBytes = size_t{16} << 20U;

// Carries out the operations of one handle.
class OperationSink {
 public:
  virtual ~OperationSink() = default;
  // Never throws.
  virtual davit_status Invoke(std::uint32_t operation, std::string_view request,
                              std::string& reply) = 0;
};

// Ownership: borrows the texts.
struct HookRequest {
  std::uint32_t hook = 0;
  std::string_view key;  // For crash reports.
  const std::string& payload;
};

struct HookResult {
  davit_status status = DAVIT_OK;
  std::string answer;
  bool crashed = false;  // The plugin's process ended during the hook.

  // The cause of a failure.
  std::string Message() const;
};

// Runs the hooks of one instance, in this process or in a child. Thread-safe.
class Runner {
 public:
  virtual ~Runner() = default;

  virtual HookResult Call(const HookRequest& request, OperationSink& operations) = 0;
  // Null unless the plugin has a process of its own.
  virtual std::shared_ptr<os::Subprocess> process() const { return nullptr; }
  // How the plugin's process ended, once it has.
  virtual std::optional<std::string> death() const { return std::nullopt; }
  // Ends the plugin's process, if it has one of its own.
  virtual void Kill(const std::string& /*cause*/) {}
};

struct HookInfo {
  std::uint32_t number;
  std::string_view name;
  bool optional = false;  // A plugin may answer it with DAVIT_UNSUPPORTED.
};

inline constexpr auto kHooks = std::to_array<HookInfo>({
    {DAVIT_HOOK_MANIFEST, "manifest"},
    {DAVIT_HOOK_START, "start"},
    {DAVIT_HOOK_LEADING, "leading", /*optional=*/true},
    {DAVIT_HOOK_NOT_LEADING, "not_leading", /*optional=*/true},
    {DAVIT_HOOK_CHANGE, "change"},
    {DAVIT_HOOK_RECONCILE, "reconcile"},
    {DAVIT_HOOK_STOP, "stop", /*optional=*/true},
    {DAVIT_HOOK_TASK, "task"},
    {DAVIT_HOOK_READY, "ready"},
    {DAVIT_HOOK_WEBHOOK, "webhook"},
});

HookInfo FindHook(std::uint32_t number);

}  // namespace davit::plugin
