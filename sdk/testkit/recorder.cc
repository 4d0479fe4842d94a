#include "sdk/testkit/recorder.h"

namespace davit::testing {
namespace {

// Absent labels and an empty array name the same series.
std::string LabelText(const Json& labels) { return labels.empty() ? "" : labels.Dump(); }

}  // namespace

void Recorder::Note(std::uint32_t operation, std::string_view request) {
  const Json json = Json::TryParse(request).value_or(Json());
  const std::lock_guard lock(mutex_);
  if (operation == DAVIT_OP_LOG) {
    logs_.push_back({json["level"].AsString(), json["message"].AsString(), json["fields"]});
  } else if (operation == DAVIT_OP_EVENT) {
    events_.push_back({json["object"], json["type"].AsString(), json["reason"].AsString(),
                       json["message"].AsString()});
  } else if (operation == DAVIT_OP_METRIC) {
    const Series series(json["metric"].AsInt(), LabelText(json["labels"]));
    if (json["action"] == "remove" || json["action"] == "set") metrics_.erase(series);
    if (json["action"] != "remove") metrics_[series] += json["value"].AsDouble();
  }
}

void Recorder::NoteTaskFailure(std::string message) {
  const std::lock_guard lock(mutex_);
  task_failures_.push_back(std::move(message));
}

std::vector<std::string> Recorder::TakeTaskFailures() {
  const std::lock_guard lock(mutex_);
  return std::exchange(task_failures_, {});
}

std::vector<RecordedEvent> Recorder::TakeEvents() {
  const std::lock_guard lock(mutex_);
  return std::exchange(events_, {});
}

std::vector<LogLine> Recorder::TakeLogs() {
  const std::lock_guard lock(mutex_);
  return std::exchange(logs_, {});
}

std::optional<double> Recorder::Metric(size_t metric, const Json& labels) const {
  const std::lock_guard lock(mutex_);
  const auto found = metrics_.find({metric, LabelText(labels)});
  if (found == metrics_.end()) return std::nullopt;
  return found->second;
}

davit_status RecordingSink::Invoke(std::uint32_t operation, std::string_view request,
                                   std::string& reply) {
  const davit_status status = sink_.Invoke(operation, request, reply);
  if (status == DAVIT_OK) recorder_.Note(operation, request);
  return status;
}

plugin::HookResult RecordingRunner::Call(const plugin::HookRequest& request,
                                         plugin::OperationSink& operations) {
  RecordingSink sink(operations, recorder_);
  plugin::HookResult result = runner_->Call(request, sink);
  if (request.hook == DAVIT_HOOK_TASK && result.status != DAVIT_OK &&
      result.status != DAVIT_CANCELLED) {
    recorder_.NoteTaskFailure(result.Message());
  }
  if (request.hook == DAVIT_HOOK_TASK || request.hook == DAVIT_HOOK_READY ||
      request.hook == DAVIT_HOOK_WEBHOOK)
    return result;
  last_ = std::move(result);
  const bool declined =
      last_.status == DAVIT_UNSUPPORTED && plugin::FindHook(request.hook).optional;
  if (last_.status != DAVIT_OK && !declined && request.hook != DAVIT_HOOK_RECONCILE && !failure_) {
    failure_ = last_;
  }
  return last_;
}

}  // namespace davit::testing
