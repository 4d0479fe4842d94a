#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <thread>

#include "host/base/mutex.h"
#include "host/base/result.h"
#include "host/os/subprocess.h"
#include "host/plugin/abi/runner.h"
#include "host/plugin/loader/channel.h"
#include "host/plugin/loader/plugin_binary.h"

namespace davit::plugin {

// Runs hooks in a child process, which loads the file at the first call and ends with the runner.
class ChildRunner final : public Runner {
 public:
  // `operations` serves the instance's own handle. `on_death` runs once, on the runner's own
  // thread, and must not hold the runner. An empty `name` marks a preflight. A
  // call that is not answered within `time_limit` of the start kills the child.
  static base::Result<std::shared_ptr<Runner>> Start(
      const PluginBinary& binary, const std::string& name,
      std::shared_ptr<OperationSink> operations, std::function<void()> on_death,
      std::optional<std::chrono::seconds> time_limit = {});

  ChildRunner(std::unique_ptr<os::Subprocess> child, os::UniqueFd socket,
              std::shared_ptr<OperationSink> operations, std::function<void()> on_death,
              std::optional<std::chrono::seconds> time_limit);
  ChildRunner(const ChildRunner&) = delete;
  ChildRunner& operator=(const ChildRunner&) = delete;
  ~ChildRunner() override;

  HookResult Call(const HookRequest& request, OperationSink& operations) override;
  std::shared_ptr<os::Subprocess> process() const override { return child_; }
  std::optional<std::string> death() const override;
  void Kill(const std::string& cause) override;

 private:
  void Monitor();
  // False if the link is broken.
  bool AcceptChannel();

  const std::shared_ptr<os::Subprocess> child_;
  Link link_;
  const std::shared_ptr<OperationSink> operations_;
  const std::function<void()> on_death_;
  const std::optional<std::chrono::seconds> time_limit_;
  const base::TimePoint deadline_;

  mutable base::Mutex mutex_;
  std::condition_variable died_;
  std::string kill_cause_ GUARDED_BY(mutex_);
  std::optional<std::string> death_ GUARDED_BY(mutex_);
  std::jthread monitor_;
};

}  // namespace davit::plugin
