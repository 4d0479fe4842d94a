#include "host/plugin/loader/local_runner.h"

#include <map>

#include "host/base/mutex.h"
#include "host/base/text.h"
#include "host/base/thread_state.h"
#include "host/observe/log.h"
#include "host/plugin/abi/payload.h"
#include "host/plugin/loader/mutation_detector.h"

namespace davit::plugin {
namespace {

// Handles and replies share one sequence, so that a stale number is never valid again.
std::uint64_t NextId() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

void Clear(davit_reply& reply) {
  reply.bytes = {"", 0};
  reply.id = 0;
}

// Runs the operations of one handle, and owns their replies until the plugin releases them.
class ReplyBuffers {
 public:
  ReplyBuffers(OperationSink& operations, std::string_view plugin, std::string_view key)
      : operations_(operations), plugin_(plugin), key_(key) {}
  ReplyBuffers(const ReplyBuffers&) = delete;
  ReplyBuffers& operator=(const ReplyBuffers&) = delete;
  ~ReplyBuffers() {
    for (const auto& [id, buffer] : buffers_) buffer.detector.Verify(buffer.bytes, plugin_, key_);
  }

  davit_status Invoke(std::uint32_t operation, std::string_view request, davit_reply* reply) {
    if (operation == DAVIT_OP_RELEASE) return Release(reply);
    std::string bytes;
    const davit_status status = operations_.Invoke(operation, request, bytes);
    return Store(status, std::move(bytes), reply);
  }

  davit_status Store(davit_status status, std::string bytes, davit_reply* reply) {
    if (reply == nullptr) return status;
    Clear(*reply);
    if (bytes.empty()) return status;
    MutationDetector detector(bytes);
    reply->id = NextId();
    const base::MutexLock lock(mutex_);
    const ReplyBuffer& buffer =
        buffers_.emplace(reply->id, ReplyBuffer{std::move(bytes), std::move(detector)})
            .first->second;
    reply->bytes = {buffer.bytes.c_str(), buffer.bytes.size()};
    return status;
  }

 private:
  struct ReplyBuffer {
    std::string bytes;
    MutationDetector detector;
  };

  davit_status Release(davit_reply* reply) {
    if (reply == nullptr) return DAVIT_BAD_REQUEST;
    if (reply->id != 0) {
      const base::MutexLock lock(mutex_);
      const auto buffer = buffers_.extract(reply->id);
      if (!buffer) return DAVIT_BAD_HANDLE;
      buffer.mapped().detector.Verify(buffer.mapped().bytes, plugin_, key_);
    }
    Clear(*reply);
    return DAVIT_OK;
  }

  OperationSink& operations_;
  std::string_view plugin_;
  std::string_view key_;
  base::Mutex mutex_;
  std::map<std::uint64_t, ReplyBuffer> buffers_ GUARDED_BY(mutex_);
};

struct RunningHook {
  davit_handle handle;
  ReplyBuffers replies;
  std::string answer;
};

struct OpenInstance {
  OpenInstance(std::shared_ptr<OperationSink> sink, std::string plugin)
      : operations(std::move(sink)), name(std::move(plugin)), replies(*operations, name, "") {}

  std::shared_ptr<OperationSink> operations;
  std::string name;
  ReplyBuffers replies;
};

class InstanceTable {
 public:
  static InstanceTable& Get() {
    static auto* const table = new InstanceTable;  // Plugins' threads may outlive statics.
    return *table;
  }

  davit_handle Open(std::shared_ptr<OpenInstance> instance) {
    const base::MutexLock lock(mutex_);
    return open_.emplace(NextId(), std::move(instance)).first->first;
  }

  // The result is freed by the caller, outside the lock.
  auto Close(davit_handle handle) {
    const base::MutexLock lock(mutex_);
    return open_.extract(handle);
  }

  std::shared_ptr<OpenInstance> Find(davit_handle handle) {
    const base::MutexLock lock(mutex_);
    const auto found = open_.find(handle);
    return found == open_.end() ? nullptr : found->second;
  }

 private:
  base::Mutex mutex_;
  std::map<davit_handle, std::shared_ptr<OpenInstance>> open_ GUARDED_BY(mutex_);
};

thread_local RunningHook* running_hook = nullptr;

davit_status Dispatch(davit_handle handle, std::uint32_t operation, davit_bytes request,
                      davit_reply* reply) {
  constexpr size_t kLevelOneReplySize = offsetof(davit_reply, id) + sizeof(davit_reply::id);
  if (reply != nullptr && reply->size < kLevelOneReplySize) return DAVIT_BAD_REQUEST;
  if (reply != nullptr && operation != DAVIT_OP_RELEASE) Clear(*reply);
  if (request.data == nullptr && request.size != 0) return DAVIT_BAD_REQUEST;

  RunningHook* const hook =
      running_hook != nullptr && running_hook->handle == handle ? running_hook : nullptr;
  const auto instance = hook != nullptr ? nullptr : InstanceTable::Get().Find(handle);
  if (hook == nullptr && (!instance || operation == DAVIT_OP_ANSWER)) return DAVIT_BAD_HANDLE;
  ReplyBuffers& replies = hook != nullptr ? hook->replies : instance->replies;

  if (request.size > kMaxRequestBytes) {
    return replies.Store(DAVIT_TOO_LARGE, MessagePayload("a request may have at most 16 MiB"),
                         reply);
  }
  const std::string_view bytes(request.data, request.size);
  if (operation != DAVIT_OP_ANSWER) return replies.Invoke(operation, bytes, reply);
  hook->answer = bytes;
  return DAVIT_OK;
}

davit_status Invoke(davit_handle handle, std::uint32_t operation, davit_bytes request,
                    davit_reply* reply) noexcept {
  const base::HostThreadState state;
  try {
    return Dispatch(handle, operation, request, reply);
  } catch (const std::exception&) {
    return DAVIT_ERROR;  // Out of memory, so no message either.
  }
}

constexpr davit_host kHost{sizeof(davit_host), DAVIT_NEWEST_ABI_LEVEL, Invoke};

}  // namespace

base::Result<std::shared_ptr<Runner>> LocalRunner::Start(
    const PluginBinary& binary, const std::string& name,
    std::shared_ptr<OperationSink> operations) {
  const auto library = Library::Load(binary);
  std::vector<std::string> notes;
  if (!binary.libraries.empty())
    notes = LibraryConflicts(binary.libraries, ByName(LoadedLibraries()));
  if (!library) {
    notes.insert(notes.begin(), library.error().message);
    return base::Error{library.error().kind, base::Join(notes, "; ")};
  }
  for (const std::string& note : notes) observe::Logger().Warn(note, {{"plugin", name}});
  return std::shared_ptr<Runner>(
      std::make_shared<LocalRunner>(*library, binary, name, std::move(operations)));
}

LocalRunner::LocalRunner(const Library& library, const PluginBinary& binary, std::string name,
                         std::shared_ptr<OperationSink> operations)
    : library_(library),
      name_(std::move(name)),
      crash_registration_(name_, binary.sha256, library),
      operations_(std::move(operations)) {}

LocalRunner::~LocalRunner() { InstanceTable::Get().Close(instance_); }

HookResult LocalRunner::Call(const HookRequest& request, OperationSink& operations) {
  const bool starts = request.hook == DAVIT_HOOK_START;
  if (starts) {
    instance_ = InstanceTable::Get().Open(std::make_shared<OpenInstance>(operations_, name_));
  }
  const bool has_instance = request.hook != DAVIT_HOOK_MANIFEST;
  RunningHook hook{NextId(), ReplyBuffers(operations, name_, request.key)};
  davit_call call{.size = sizeof call,
                  .host = &kHost,
                  .hook = request.hook,
                  .handle = hook.handle,
                  .instance = has_instance ? instance_.load() : 0,
                  .state = has_instance ? state_.load() : nullptr,
                  .request = {request.payload.c_str(), request.payload.size()}};
  const MutationDetector detector(request.payload);

  davit_status status = DAVIT_PANIC;
  running_hook = &hook;
  try {
    const CrashRegistration::Scope scope(crash_registration_, request.key);
    const base::PluginThreadState state;
    status = library_.call(&call);
  } catch (const std::exception& error) {
    // The ABI forbids exceptions, but one from a plugin that shares our C++ runtime can be caught.
    hook.answer = MessagePayload(std::string("an exception left the plugin: ") + error.what());
  } catch (...) {
    hook.answer = MessagePayload("an exception left the plugin");
  }
  running_hook = nullptr;

  detector.Verify(request.payload, name_, request.key);
  if (starts && status == DAVIT_OK) state_ = call.state;
  if (request.hook == DAVIT_HOOK_STOP || (starts && status != DAVIT_OK)) {
    InstanceTable::Get().Close(instance_);
  }
  return {status, std::move(hook.answer)};
}

}  // namespace davit::plugin
