#include "host/plugin/loader/child_main.h"

#include <fcntl.h>
#include <sys/prctl.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "host/observe/log.h"
#include "host/os/thread.h"
#include "host/plugin/abi/payload.h"
#include "host/plugin/loader/channel.h"
#include "host/plugin/loader/local_runner.h"

namespace davit::plugin {
namespace {

// The host orders hooks, but a socket gives this process's threads no happens-before relation. So
// each thread calls this before it sends to the host and after it receives.
void Synchronize() {
  static std::atomic<unsigned> counter = 0;
  counter.fetch_add(1, std::memory_order_acq_rel);
}

base::Result<davit_status> InvokeOnHost(Channel& channel, std::uint32_t operation,
                                        std::string_view request, std::string& reply) {
  Synchronize();
  auto status = channel.Invoke(operation, request, reply);
  Synchronize();
  return status;
}

class HookOperations final : public OperationSink {
 public:
  explicit HookOperations(Channel& channel) : channel_(channel) {}

  davit_status Invoke(std::uint32_t operation, std::string_view request,
                      std::string& reply) override {
    const auto status = InvokeOnHost(channel_, operation, request, reply);
    return status ? *status : DAVIT_CANCELLED;
  }

 private:
  Channel& channel_;
};

class InstanceOperations final : public OperationSink {
 public:
  explicit InstanceOperations(Link& link) : link_(link) {}

  davit_status Invoke(std::uint32_t operation, std::string_view request,
                      std::string& reply) override {
    auto channel = link_.Borrow();
    const auto status =
        channel ? InvokeOnHost(**channel, operation, request, reply) : channel.error();
    if (!status) {
      reply = MessagePayload(status.error().message);
      return status.error().kind == base::ErrorKind::kNetwork ? DAVIT_CANCELLED : DAVIT_UNAVAILABLE;
    }
    link_.Return(std::move(*channel));
    return *status;
  }

 private:
  Link& link_;
};

class Child {
 public:
  explicit Child(std::string name) : name_(std::move(name)) {}

  // The main thread runs no plugin code, so it notices that the host is gone even if a hook hangs.
  void Run() {
    while (true) {
      const auto accepted = link_.Accept();
      if (!accepted && accepted.error().kind == base::ErrorKind::kNetwork) return;
      // The channel is lost, so the host cannot be told.
      if (!accepted) observe::Logger().Fatal(accepted.error().message, {{"plugin", name_}});
      auto thread = os::TryStartThread(
          "hooks", [this, channel = *accepted](const std::stop_token&) { Serve(*channel); });
      if (thread) {
        thread->detach();
      } else {
        (*accepted)->Send(FrameType::kRefuse, 0, "the plugin's process " + thread.error().message);
      }
    }
  }

 private:
  void Serve(Channel& channel) {
    HookOperations operations(channel);
    while (auto frame = channel.Receive()) {
      Synchronize();
      const HookResult result = Call({frame->code, frame->key, frame->payload}, operations);
      if (frame->code == DAVIT_HOOK_STOP) static_cast<void>(std::fflush(nullptr));
      Synchronize();
      channel.Send(FrameType::kReturn, result.status, result.answer);
    }
  }

  HookResult Call(const HookRequest& request, OperationSink& operations) {
    std::call_once(loaded_, [this] {
      const PluginBinary binary{.copy =
                                    std::make_shared<FileCopy>(os::UniqueFd(kBinaryDescriptor))};
      runner_ = LocalRunner::Start(binary, name_, std::make_shared<InstanceOperations>(link_));
    });
    if (request.hook == kLibrariesHook) {
      std::vector<SharedLibrary> libraries = LoadedLibraries();
      // The host program's own libraries come first.
      for (size_t i = 0; i < own_libraries_; ++i) libraries.at(i).build.clear();
      return {DAVIT_OK, LibrariesToJson(libraries)};
    }
    if (!runner_) return {DAVIT_ERROR, MessagePayload(runner_.error().message)};
    return (*runner_)->Call(request, operations);
  }

  const std::string name_;
  const size_t own_libraries_ = LoadedLibraries().size();
  Link link_{os::UniqueFd(kControlDescriptor)};
  std::once_flag loaded_;
  base::Result<std::shared_ptr<Runner>> runner_ = base::Error{};
};

}  // namespace

void ChildMain(const std::string& name, bool json_log) {
  // A terminal sends these to the whole group, and the host needs its children to drain.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    static_cast<void>(std::signal(signal, SIG_IGN));
  }
  fcntl(kControlDescriptor, F_SETFD, FD_CLOEXEC);
  fcntl(kBinaryDescriptor, F_SETFD, FD_CLOEXEC);
  prctl(PR_SET_NAME, "davit-plugin");
  observe::SetLogFormat(json_log ? observe::LogFormat::kJson : observe::LogFormat::kText);
  if (!name.empty()) InstallCrashReport("", json_log);
  Child child(name);
  child.Run();
  std::_Exit(0);
}

}  // namespace davit::plugin
