#pragma once

#include <davit/abi.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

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
  std::string_view key;  // What it works on, for reports of a crash.
  const std::string& payload;
};

struct HookResult {
  davit_status status = DAVIT_OK;
  std::string answer;
  bool crashed = false;  // The plugin's process ended under it.

  // The cause of a failure.
  std::string Message() const;
};

// Runs the hooks of one instance, wherever its code lives. Thread-safe.
class Runner {
 public:
  virtual ~Runner() = default;

  virtual HookResult Call(const HookRequest& request, OperationSink& operations) = 0;
  // How the plugin's process ended, once it has.
  virtual std::optional<std::string> death() const { return std::nullopt; }
  // Ends the plugin's process, if it has one of its own.
  virtual void Kill(const std::string& /*cause*/) {}
};

std::string_view HookName(std::uint32_t hook);
// Whether a plugin may answer it with DAVIT_UNSUPPORTED.
bool IsOptionalHook(std::uint32_t hook);

}  // namespace davit::plugin
