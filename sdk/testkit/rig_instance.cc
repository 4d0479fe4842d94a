#include "sdk/testkit/rig_instance.h"

#include <cstdlib>
#include <filesystem>
#include <utility>
#include <vector>

#include "host/config/settings.h"
#include "host/observe/log.h"
#include "host/plugin/loader/local_runner.h"
#include "host/plugin/loader/preflight.h"

namespace davit::testing {
namespace {

constexpr std::chrono::minutes kLongestHookBackoff(1);

[[noreturn]] void Reject(const base::Error& rejection) {
  Path setting;
  for (const std::string& key : plugin::SettingPathOf(rejection)) setting = setting.Child(key);
  ThrowError(rejection.kind == base::ErrorKind::kInvalid ? DAVIT_INVALID : DAVIT_ERROR,
             (plugin::SettingPathOf(rejection).empty() ? "" : setting.ToString() + ": ") +
                 rejection.message);
}

std::string ResolveSettings(const Json& config, const std::string& schema) {
  try {
    return config::NewPluginSettings(yaml::YamlNode::Parse(config.Dump(), "config"))
        ->Resolve(json::JsonView::Trusted(schema));
  } catch (const base::StatusError& error) {
    throw Invalid(error.what());
  }
}

std::shared_ptr<plugin::Runner> Load(const plugin::PluginBinary& binary, const std::string& name,
                                     std::shared_ptr<plugin::OperationSink> own_handle) {
  const auto runner = plugin::LocalRunner::Start(binary, name, std::move(own_handle));
  if (!runner) throw Error(binary.path + ": " + runner.error().message);
  return *runner;
}

// The instance's own handle, which its runner keeps.
class RecordingHandle final : public plugin::OperationSink {
 public:
  RecordingHandle(std::shared_ptr<plugin::OperationSink> handle, Recorder& recorder)
      : handle_(std::move(handle)), sink_(*handle_, recorder) {}

  davit_status Invoke(std::uint32_t operation, std::string_view request,
                      std::string& reply) override {
    return sink_.Invoke(operation, request, reply);
  }

 private:
  const std::shared_ptr<plugin::OperationSink> handle_;
  RecordingSink sink_;
};

}  // namespace

RigInstance::RigInstance(const RigOptions& options, std::shared_ptr<kube::Api> api,
                         std::shared_ptr<net::WebClient> web, RigClock& clock, Recorder& recorder)
    : clock_(clock) {
  setenv("DAVIT_CACHE_MUTATION_DETECTOR", "true", /*replace=*/0);
  const std::string name =
      options.name.empty() ? std::filesystem::path(options.path).stem().string() : options.name;
  const auto binary = plugin::PluginBinary::Read(options.path);
  if (!binary) throw Error(options.path + ": " + binary.error().message);

  runner_ = std::make_shared<RecordingRunner>(Load(**binary, name, nullptr), recorder);
  context_ = std::make_shared<plugin::InstanceContext>(
      plugin::Options{.name = name,
                      .dry_run = options.dry_run,
                      .reconcile_timeout = std::chrono::hours(24),
                      .limit_write_rate = false,
                      .compare_dry_runs = false},
      Describe(options, name),
      plugin::InstanceContext::RetainedState{std::make_shared<plugin::Telemetry>(name, clock),
                                             std::move(api), std::move(web)},
      clock);
  const auto new_runner = [this, &recorder, name, binary = *binary](auto own_handle) {
    runner_ = std::make_shared<RecordingRunner>(
        Load(*binary, name, std::make_shared<RecordingHandle>(std::move(own_handle), recorder)),
        recorder);
    return base::Result<std::shared_ptr<plugin::Runner>>(runner_);
  };
  lifecycle_.emplace(context_, settings_, new_runner, hook_clock_);
}

RigInstance::~RigInstance() {
  lifecycle_->BeginDrain();
  while (lifecycle_->status().state != plugin::Lifecycle::State::kStopped) {
    lifecycle_->Step();
    std::this_thread::yield();  // To the cancelled tasks.
  }
  context_->watches.Unsubscribe();
}

plugin::Manifest RigInstance::Describe(const RigOptions& options, const std::string& name) {
  const auto general = plugin::AskManifest(*runner_);
  if (!general) Reject(general.error());
  settings_ = ResolveSettings(options.config, general->config_schema);
  auto manifest = plugin::AskManifest(*runner_, name, settings_);
  if (!manifest) Reject(manifest.error());
  for (const std::string& warning : manifest->warnings) {
    observe::Logger().Warn("in its manifest, " + warning, {{"plugin", name}});
  }
  manifest_ = Json::Parse(runner_->last().answer);
  // A test gets only the reconciles that it causes.
  for (plugin::WatchSpec& watch : manifest->watches) watch.resync = {};
  return std::move(*manifest);
}

void RigInstance::Start(cache::InformerSource& informers) {
  lifecycle_->Activate();
  hook_clock_.SleepFor(kLongestHookBackoff, {});
  do {
    lifecycle_->Step();
  } while (lifecycle_->status().state == plugin::Lifecycle::State::kStarting);
  if (const auto failure = runner_->TakeFailure()) Reject(plugin::ErrorOf(*failure));
  context_->watches.Subscribe(informers, /*successor=*/false);
}

void RigInstance::SetLeading(bool leading) {
  if (leading == (term_ != nullptr)) return;
  if (term_) term_->End();
  term_ =
      leading ? std::make_shared<election::Term>(context_->clock, base::TimePoint::max()) : nullptr;
  lifecycle_->SetTerms({term_});
  RunHooks();
}

void RigInstance::RunHooks() {
  hook_clock_.SleepFor(kLongestHookBackoff, {});
  for (bool due = true; due;) {
    due = lifecycle_->Step() <= base::Duration::zero();
    if (const auto failure = runner_->TakeFailure())
      ThrowError(failure->status, failure->Message());
  }
}

bool RigInstance::RunTask() {
  plugin::TaskPool& tasks = lifecycle_->tasks();
  for (size_t task = 0; task < tasks.size(); ++task) {
    auto assignment = tasks.TryTake(task);
    if (!assignment) continue;
    clock_.StartTask([&tasks, task, taken = std::move(*assignment)]() mutable {
      tasks.Run(task, std::move(taken));
    });
    return true;
  }
  return clock_.WakeNext();
}

std::optional<base::TimePoint> RigInstance::NextDue() {
  std::optional<base::TimePoint> next = clock_.NextWake();
  if (!lifecycle_->workers().assignment()) return next;
  for (const auto& controller : context_->retained.controllers) {
    if (const auto due = controller->NextDue(); due && (!next || due < next)) next = due;
  }
  return next;
}

std::optional<Outcome> RigInstance::ReconcileNext() {
  if (!lifecycle_->workers().assignment()) return std::nullopt;
  const auto& controllers = context_->retained.controllers;
  for (size_t position = 0; position < controllers.size(); ++position) {
    while (const auto job = controllers[position]->TryTake()) {
      if (auto outcome = Run(position, *job)) return outcome;
    }
  }
  return std::nullopt;
}

Outcome RigInstance::Reconcile(const std::string& key, const std::string& controller) {
  if (!lifecycle_->workers().assignment()) throw NotLeader("a standby runs no reconcile");
  const auto& controllers = context_->retained.controllers;
  size_t position = 0;
  while (position < controllers.size() && !controller.empty() &&
         controllers[position]->name() != controller) {
    ++position;
  }
  if (position == controllers.size())
    throw Undeclared("the plugin has no controller " + controller);

  // The queue gives keys only in its own order, so those ahead are taken and given back.
  plugin::Controller& queue = *controllers[position];
  queue.Enqueue(key, queue::Priority::kHigh);
  std::optional<plugin::Job> wanted;
  std::vector<plugin::Job> others;
  while (std::optional<plugin::Job> job = queue.TryTake()) {
    if (job->item.key == key) {
      wanted = std::move(job);
    } else {
      others.push_back(std::move(*job));
    }
  }
  for (const plugin::Job& job : others)
    queue.Finish(job, {.kind = plugin::Outcome::Kind::kInterrupted});
  if (!wanted) throw BadRequest("\"" + key + "\" is no valid key");
  return Run(position, *wanted).value();
}

std::optional<Outcome> RigInstance::Run(size_t controller, const plugin::Job& job) {
  const auto assignment = lifecycle_->workers().assignment();
  const plugin::Outcome ended =
      lifecycle_->hooks().Reconcile(*assignment->runner, *assignment->leaders[0], controller, job);
  if (ended.kind == plugin::Outcome::Kind::kSkipped) return std::nullopt;
  Outcome outcome{.controller = context_->retained.controllers[controller]->name(),
                  .key = job.key(),
                  .status = runner_->last().status,
                  .message = ended.message};
  if (ended.kind == plugin::Outcome::Kind::kRequeue) {
    outcome.requeue_after =
        std::chrono::duration_cast<std::chrono::milliseconds>(ended.requeue_after);
  } else if (ended.kind != plugin::Outcome::Kind::kDone && outcome.status == DAVIT_OK) {
    outcome.status = DAVIT_ERROR;  // The host could not read the answer.
  }
  return outcome;
}

}  // namespace davit::testing
