#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "host/base/result.h"
#include "host/plugin/abi/runner.h"
#include "host/plugin/loader/crash_report.h"
#include "host/plugin/loader/library.h"
#include "host/plugin/loader/plugin_binary.h"

namespace davit::plugin {

// Runs hooks in this process. It is the host's side of abi.h: it owns handles and replies, and
// passes every other operation on.
class LocalRunner final : public Runner {
 public:
  // `operations` serves the instance's own handle.
  static base::Result<std::shared_ptr<Runner>> Start(const PluginBinary& binary,
                                                     const std::string& name,
                                                     std::shared_ptr<OperationSink> operations);

  LocalRunner(const Library& library, const PluginBinary& binary, std::string name,
              std::shared_ptr<OperationSink> operations);
  LocalRunner(const LocalRunner&) = delete;
  LocalRunner& operator=(const LocalRunner&) = delete;
  ~LocalRunner() override;

  HookResult Call(const HookRequest& request, OperationSink& operations) override;

 private:
  const Library library_;
  const std::string name_;
  const CrashRegistration crash_registration_;
  const std::shared_ptr<OperationSink> operations_;
  std::atomic<davit_handle> instance_ = 0;
  std::atomic<void*> state_ = nullptr;
};

}  // namespace davit::plugin
