#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "davit/testing/plugin_rig.h"
#include "host/plugin/abi/runner.h"

namespace davit::testing {

// The logs, Events and metrics that the host has accepted from a plugin, and its tasks' failures.
// Thread-safe.
class Recorder {
 public:
  void Note(std::uint32_t operation, std::string_view request);
  void NoteTaskFailure(std::string message);

  std::vector<std::string> TakeTaskFailures();
  std::vector<RecordedEvent> TakeEvents();
  std::vector<LogLine> TakeLogs();
  // `metric` is its position in the manifest, and `labels` an array.
  std::optional<double> Metric(size_t metric, const Json& labels) const;

 private:
  using Series = std::pair<size_t, std::string>;

  mutable std::mutex mutex_;
  std::vector<RecordedEvent> events_;
  std::vector<LogLine> logs_;
  std::vector<std::string> task_failures_;
  std::map<Series, double> metrics_;
};

// Passes operations on, and tells a Recorder of those that succeed. Both must outlive it.
class RecordingSink final : public plugin::OperationSink {
 public:
  RecordingSink(plugin::OperationSink& sink, Recorder& recorder)
      : sink_(sink), recorder_(recorder) {}

  davit_status Invoke(std::uint32_t operation, std::string_view request,
                      std::string& reply) override;

 private:
  plugin::OperationSink& sink_;
  Recorder& recorder_;
};

// Passes hooks on, tells a Recorder of their operations, and keeps the last one's result.
//
// Threading: for one thread, but tasks and the readiness check may be called from others.
class RecordingRunner final : public plugin::Runner {
 public:
  // `recorder` must outlive it.
  RecordingRunner(std::shared_ptr<plugin::Runner> runner, Recorder& recorder)
      : runner_(std::move(runner)), recorder_(recorder) {}

  plugin::HookResult Call(const plugin::HookRequest& request,
                          plugin::OperationSink& operations) override;
  const plugin::HookResult& last() const { return last_; }
  // The first failure of a hook other than reconcile since the last call.
  std::optional<plugin::HookResult> TakeFailure() { return std::exchange(failure_, std::nullopt); }

 private:
  std::shared_ptr<plugin::Runner> runner_;
  Recorder& recorder_;
  plugin::HookResult last_;
  std::optional<plugin::HookResult> failure_;
};

}  // namespace davit::testing
