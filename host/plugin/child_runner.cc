#include "host/plugin/child_runner.h"

#include <poll.h>

#include <array>
#include <csignal>

#include "host/base/log.h"
#include "host/base/thread.h"
#include "host/plugin/child_main.h"
#include "host/plugin/payload.h"

namespace davit::plugin {

using namespace std::chrono_literals;

base::Result<std::shared_ptr<Runner>> ChildRunner::Start(const Image& image,
                                                         const std::string& name,
                                                         std::shared_ptr<OperationSink> operations,
                                                         std::function<void()> on_death) {
  auto [ours, theirs] = Link::NewSockets();
  if (!ours) return base::Error{base::ErrorKind::kFailed, "no descriptor is left for a child"};
  const bool json_log = base::CurrentLogFormat() == base::LogFormat::kJson;
  // This path stays good when the program's file is replaced by an upgrade.
  auto child = base::Subprocess::Spawn(
      {.program = "/proc/self/exe",
       .arguments = {"davit", kChildCommand, name, json_log ? "json" : "text"},
       .descriptors = {{kControlDescriptor, theirs.get()},
                       {kImageDescriptor, image.memory.get()}}});
  if (!child) return child.error();
  return std::shared_ptr<Runner>(std::make_shared<ChildRunner>(
      std::move(*child), std::move(ours), std::move(operations), std::move(on_death)));
}

ChildRunner::ChildRunner(std::unique_ptr<base::Subprocess> child, base::UniqueFd socket,
                         std::shared_ptr<OperationSink> operations, std::function<void()> on_death)
    : child_(std::move(child)),
      link_(std::move(socket)),
      operations_(std::move(operations)),
      on_death_(std::move(on_death)),
      monitor_(base::StartThread("child", [this](const std::stop_token&) { Monitor(); })) {}

ChildRunner::~ChildRunner() { Kill("stopped"); }

HookResult ChildRunner::Call(const HookRequest& request, OperationSink& operations) {
  auto channel = link_.Borrow();
  if (channel && channel->Send(FrameType::kCall, request.hook, request.payload, request.key)) {
    if (auto frame = channel->Serve(operations); frame && frame->type == FrameType::kReturn) {
      link_.Return(std::move(channel));
      return {frame->code, std::move(frame->payload)};
    }
  }
  link_.Break();
  std::unique_lock lock(mutex_);
  died_.wait(lock, [this] { return death_.has_value(); });
  return {DAVIT_ERROR, MessagePayload("the plugin's process ended: " + death_.value_or("")), true};
}

std::optional<std::string> ChildRunner::death() const {
  const std::lock_guard lock(mutex_);
  return death_;
}

void ChildRunner::Kill(const std::string& cause) {
  {
    const std::lock_guard lock(mutex_);
    if (kill_cause_.empty()) kill_cause_ = cause;
  }
  child_->Signal(SIGKILL);
  link_.Break();
}

void ChildRunner::Monitor() {
  // A process that the plugin forked may hold the sockets open after the child has gone.
  std::array<pollfd, 2> events{
      {{link_.descriptor(), POLLIN, 0}, {child_->exit_descriptor(), POLLIN, 0}}};
  while (true) {
    if (poll(events.data(), events.size(), -1) < 0) continue;
    const auto channel = events[1].revents == 0 ? link_.Accept() : nullptr;
    if (!channel) break;
    // It may be in a long call when the child dies, so it holds all that it needs.
    base::StartThread("child-calls", [channel, operations = operations_](const std::stop_token&) {
      if (operations) channel->Serve(*operations);
    }).detach();
  }

  // The sockets close a moment before the exit status is there.
  std::optional<base::ExitStatus> exit = child_->Wait(2s);
  child_->Signal(SIGKILL);
  link_.Break();
  while (!exit) exit = child_->Wait(1min);
  {
    const std::lock_guard lock(mutex_);
    death_ = kill_cause_.empty() ? exit->ToString() : kill_cause_;
  }
  if (on_death_) on_death_();
  died_.notify_all();
}

}  // namespace davit::plugin
