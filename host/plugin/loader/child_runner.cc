#include "host/plugin/loader/child_runner.h"

#include <poll.h>

#include <array>
#include <csignal>

#include "host/observe/log.h"
#include "host/os/thread.h"
#include "host/plugin/abi/payload.h"
#include "host/plugin/loader/child_main.h"

namespace davit::plugin {

using namespace std::chrono_literals;

base::Result<std::shared_ptr<Runner>> ChildRunner::Start(
    const PluginBinary& binary, const std::string& name, std::shared_ptr<OperationSink> operations,
    std::function<void()> on_death, std::optional<std::chrono::seconds> time_limit) {
  auto ends = Link::NewSockets();
  if (!ends) return ends.error();
  auto& [ours, theirs] = *ends;
  const bool json_log = observe::CurrentLogFormat() == observe::LogFormat::kJson;
  // /proc/self/exe still works after an upgrade has replaced the program's file.
  auto child = os::Subprocess::Spawn(
      {.program = "/proc/self/exe",
       .arguments = {"davit", kChildCommand, name, json_log ? "json" : "text"},
       .descriptors = {{kControlDescriptor, theirs.get()},
                       {kBinaryDescriptor, binary.copy->descriptor()}}});
  if (!child) return child.error();
  auto runner = std::make_shared<ChildRunner>(
      std::move(*child), std::move(ours), std::move(operations), std::move(on_death), time_limit);
  auto monitor = os::TryStartThread(
      "child", [self = runner.get()](const std::stop_token&) { self->Monitor(); });
  if (!monitor) return monitor.error();
  runner->monitor_ = std::move(*monitor);
  return std::shared_ptr<Runner>(std::move(runner));
}

ChildRunner::ChildRunner(std::unique_ptr<os::Subprocess> child, os::UniqueFd socket,
                         std::shared_ptr<OperationSink> operations, std::function<void()> on_death,
                         std::optional<std::chrono::seconds> time_limit)
    : child_(std::move(child)),
      link_(std::move(socket)),
      operations_(std::move(operations)),
      on_death_(std::move(on_death)),
      time_limit_(time_limit),
      deadline_(time_limit ? base::SystemClock().Now() + *time_limit : kNoDeadline) {}

ChildRunner::~ChildRunner() { Kill("stopped"); }

HookResult ChildRunner::Call(const HookRequest& request, OperationSink& operations) {
  // Only reconciles can be numerous, and the other hooks must not wait behind them.
  auto borrowed =
      request.hook == DAVIT_HOOK_RECONCILE ? link_.BorrowWithinBudget() : link_.Borrow();
  if (borrowed) {
    Channel& channel = **borrowed;
    // If the child has closed the channel, its refusal can still be read.
    if (!channel.Send(FrameType::kCall, request.hook, request.payload, request.key, deadline_)) {
      channel.Break();
    }
    auto frame = channel.Serve(operations, deadline_);
    if (frame && frame->type == FrameType::kReturn) {
      link_.Return(std::move(*borrowed));
      return {frame->code, std::move(frame->payload)};
    }
    if (frame && frame->type == FrameType::kRefuse) {
      return {DAVIT_ERROR, MessagePayload(frame->payload)};
    }
  } else if (borrowed.error().kind != base::ErrorKind::kNetwork) {
    return {DAVIT_ERROR, MessagePayload(borrowed.error().message)};
  }
  if (time_limit_ && base::SystemClock().Now() >= deadline_) {
    Kill("no answer in " + std::to_string(time_limit_->count()) + " s");
  }
  link_.Break();
  base::MutexLock lock(mutex_);
  died_.wait(lock, [this]() REQUIRES(mutex_) { return death_.has_value(); });
  return {DAVIT_ERROR, MessagePayload("the plugin's process ended: " + death_.value_or("")), true};
}

std::optional<std::string> ChildRunner::death() const {
  const base::MutexLock lock(mutex_);
  return death_;
}

void ChildRunner::Kill(const std::string& cause) {
  {
    const base::MutexLock lock(mutex_);
    if (kill_cause_.empty()) kill_cause_ = cause;
  }
  child_->Signal(SIGKILL);
  link_.Break();
}

bool ChildRunner::AcceptChannel() {
  const auto accepted = link_.Accept();
  if (!accepted) return accepted.error().kind != base::ErrorKind::kNetwork;
  if (!operations_) return true;
  // The thread may outlive the runner, so it shares ownership of all that it uses.
  auto thread = os::TryStartThread(
      "child-calls", [channel = *accepted, operations = operations_](const std::stop_token&) {
        channel->Serve(*operations);
      });
  if (thread) {
    thread->detach();
  } else {
    (*accepted)->Send(FrameType::kRefuse, 0, "the host " + thread.error().message);
  }
  return true;
}

void ChildRunner::Monitor() {
  // A process that the plugin forked may hold the sockets open after the child has gone.
  std::array<pollfd, 2> events{
      {{link_.descriptor(), POLLIN, 0}, {child_->exit_descriptor(), POLLIN, 0}}};
  while (true) {
    if (poll(events.data(), events.size(), -1) < 0) continue;
    if (events[1].revents != 0 || !AcceptChannel()) break;
  }

  // The sockets close a moment before the exit status is there.
  std::optional<os::ExitStatus> exit = child_->Wait(2s);
  child_->Signal(SIGKILL);
  link_.Break();
  while (!exit) exit = child_->Wait(1min);
  {
    const base::MutexLock lock(mutex_);
    death_ = kill_cause_.empty() ? exit->ToString() : kill_cause_;
  }
  if (on_death_) on_death_();
  died_.notify_all();
}

}  // namespace davit::plugin
