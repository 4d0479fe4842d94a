#include "host/plugin/loader/preflight.h"

#include "host/json/json_writer.h"
#include "host/plugin/abi/api_status.h"
#include "host/plugin/loader/child_main.h"
#include "host/plugin/loader/child_runner.h"
#include "host/plugin/telemetry/plugin_log.h"

namespace davit::plugin {
namespace {

constexpr std::chrono::seconds kLongestPreflight(20);

class PreflightOperations final : public OperationSink {
 public:
  explicit PreflightOperations(const std::string& name) : log_({{"plugin", name}}) {}

  davit_status Invoke(std::uint32_t operation, std::string_view request,
                      std::string& reply) override {
    try {
      if (operation != DAVIT_OP_LOG) {
        refused_ = refused_ || operation != DAVIT_OP_METRIC;
        throw base::StatusError(base::ErrorKind::kUnsupported, "not without a running host");
      }
      const LogEntry entry = LogEntry::Read(Payload::Parse(request));
      log_.Log(entry.level, entry.message, entry.fields);
      return DAVIT_OK;
    } catch (const base::StatusError& error) {
      reply = MessagePayload(error.what());
      return StatusOf(error.kind());
    }
  }

  bool refused() const { return refused_; }

 private:
  observe::Logger log_;
  bool refused_ = false;
};

}  // namespace

base::Error ErrorOf(const HookResult& result) {
  if (result.status != DAVIT_INVALID) return base::Failed(result.Message());
  base::Error error = base::Invalid(result.Message());
  if (const auto answer = json::JsonView::Parse(result.answer))
    error.details = (*answer)["path"].text();
  return error;
}

std::vector<std::string> SettingPathOf(const base::Error& error) {
  std::vector<std::string> path;
  for (const json::JsonView step : json::JsonView::Trusted(error.details).Elements()) {
    path.push_back(step.PlainText());
  }
  return path;
}

base::Result<Manifest> AskManifest(Runner& runner, const std::string& name,
                                   const std::string& settings) {
  json::JsonWriter request;
  request.BeginObject();
  if (!settings.empty()) request.Member("name", name).Key("config").Raw(settings);
  PreflightOperations operations(name);
  const HookResult result =
      runner.Call({DAVIT_HOOK_MANIFEST, "", request.EndObject().Take()}, operations);
  if (result.crashed) {
    return base::Failed("it crashed or hung while being loaded: " + runner.death().value_or(""));
  }
  if (result.status != DAVIT_OK) return ErrorOf(result);
  auto manifest = ParseManifest(result.answer);
  if (!manifest) return base::Failed("its manifest is invalid: " + manifest.error().message);
  return std::move(*manifest);
}

Preflight::Preflight(const PluginBinary& binary) {
  auto runner = ChildRunner::Start(binary, "", nullptr, nullptr, kLongestPreflight);
  if (!runner)
    throw base::StatusError(base::ErrorKind::kFailed,
                            "cannot try a plugin: " + runner.error().message);
  runner_ = std::move(*runner);
}

base::Status Preflight::Start(const std::string& name, const std::string& settings) {
  json::JsonWriter request;
  request.BeginObject().Member("name", name).Member("dryRun", true).Key("config").Raw(settings);
  PreflightOperations operations(name);
  const HookResult result =
      runner_->Call({DAVIT_HOOK_START, "", request.EndObject().Take()}, operations);
  if (result.status == DAVIT_OK || (operations.refused() && result.status != DAVIT_INVALID)) {
    return base::Ok{};
  }
  return ErrorOf(result);
}

std::vector<SharedLibrary> Preflight::Libraries() {
  PreflightOperations operations("");
  return LibrariesFromJson(runner_->Call({kLibrariesHook, "", ""}, operations).answer);
}

}  // namespace davit::plugin
