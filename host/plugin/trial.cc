#include "host/plugin/trial.h"

#include "host/base/json_writer.h"
#include "host/plugin/child_main.h"
#include "host/plugin/child_runner.h"
#include "host/plugin/plugin_log.h"

namespace davit::plugin {
namespace {

constexpr std::chrono::seconds kLongestTrial(20);

class ManifestOperations final : public OperationSink {
 public:
  explicit ManifestOperations(const std::string& name) : log_({{"plugin", name}}) {}

  davit_status Invoke(std::uint32_t operation, std::string_view request,
                      std::string& reply) override {
    try {
      if (operation != DAVIT_OP_LOG)
        throw Refusal(DAVIT_UNSUPPORTED, "not while giving a manifest");
      const LogEntry entry = LogEntry::Read(Payload::Parse(request));
      log_.Log(entry.level, entry.message, entry.fields);
      return DAVIT_OK;
    } catch (const Refusal& refusal) {
      reply = MessagePayload(refusal.what());
      return refusal.status();
    }
  }

 private:
  base::Logger log_;
};

}  // namespace

Rejection Rejection::Of(const HookResult& result) {
  Rejection rejection{result.Message(), result.status == DAVIT_INVALID};
  if (const auto answer = base::JsonView::Parse(result.answer)) {
    for (const base::JsonView step : (*answer)["path"].Elements()) {
      rejection.setting.push_back(step.is_string() ? step.String() : std::string(step.text()));
    }
  }
  return rejection;
}

base::Result<Manifest, Rejection> AskManifest(Runner& runner, const std::string& name,
                                              const std::string& settings) {
  base::JsonWriter request;
  request.BeginObject();
  if (!settings.empty()) request.Member("name", name).Key("config").Raw(settings);
  ManifestOperations operations(name);
  const HookResult result =
      runner.Call({DAVIT_HOOK_MANIFEST, "", request.EndObject().Take()}, operations);
  if (result.crashed) {
    return Rejection{"it crashed or hung while being loaded: " + runner.death().value_or("")};
  }
  if (result.status != DAVIT_OK) return Rejection::Of(result);
  auto manifest = ParseManifest(result.answer);
  if (!manifest) return Rejection{"its manifest is invalid: " + manifest.error().message};
  return std::move(*manifest);
}

Trial::Trial(const Image& image) {
  auto runner = ChildRunner::Start(image, "", nullptr, nullptr, kLongestTrial);
  if (!runner) throw std::runtime_error("cannot try a plugin: " + runner.error().message);
  runner_ = std::move(*runner);
}

std::vector<SharedLibrary> Trial::Libraries() {
  ManifestOperations operations("");
  return LibrariesFromJson(runner_->Call({kLibrariesHook, "", ""}, operations).answer);
}

}  // namespace davit::plugin
