#include "sdk/testkit/rig_instance.h"

#include <cstdlib>
#include <filesystem>
#include <set>
#include <utility>
#include <vector>

#include "host/base/log.h"
#include "host/manager/settings.h"
#include "host/plugin/local_runner.h"
#include "host/plugin/trial.h"

namespace davit::testing {
namespace {

[[noreturn]] void Reject(const plugin::Rejection& rejection) {
  Path setting;
  for (const std::string& key : rejection.setting) setting = setting.Child(key);
  ThrowError(rejection.wrong_settings ? DAVIT_INVALID : DAVIT_ERROR,
             (rejection.setting.empty() ? "" : setting.ToString() + ": ") + rejection.message);
}

void Require(const plugin::HookResult& result) {
  if (result.status != DAVIT_OK) ThrowError(result.status, result.Message());
}

std::string ResolveSettings(const Json& config, const std::string& schema) {
  try {
    return manager::NewPluginSettings(base::YamlNode::Parse(config.Dump(), "config"))
        ->Resolve(base::JsonView::Trusted(schema));
  } catch (const base::InputError& error) {
    throw Invalid(error.what());
  }
}

std::shared_ptr<plugin::Runner> Load(const plugin::Image& image, const std::string& name,
                                     std::shared_ptr<plugin::OperationSink> own_handle) {
  const auto runner = plugin::LocalRunner::Start(image, name, std::move(own_handle));
  if (!runner) throw Error(image.path + ": " + runner.error().message);
  return *runner;
}

}  // namespace

RigInstance::RigInstance(const RigOptions& options, std::shared_ptr<kube::Api> api,
                         std::shared_ptr<net::WebClient> web, const base::Clock& clock,
                         Recorder& recorder) {
  setenv("DAVIT_CACHE_MUTATION_DETECTOR", "true", /*replace=*/0);
  const std::string name =
      options.name.empty() ? std::filesystem::path(options.path).stem().string() : options.name;
  const auto image = plugin::Image::Read(options.path);
  if (!image) throw Error(options.path + ": " + image.error().message);

  runner_.emplace(Load(**image, name, nullptr), recorder);
  services_ = std::make_shared<plugin::Services>(
      plugin::Options{
          .name = name, .dry_run = options.dry_run, .reconcile_timeout = std::chrono::hours(24)},
      Describe(options, name),
      plugin::Services::Heritage{std::make_shared<plugin::Telemetry>(name, clock), std::move(api),
                                 std::move(web)},
      clock);
  hooks_.emplace(*services_);
  own_handle_.emplace(services_);
  // The first runner could only give the manifest, from which this one's services are made.
  runner_.emplace(Load(**image, name, std::make_shared<RecordingSink>(*own_handle_, recorder)),
                  recorder);
}

RigInstance::~RigInstance() {
  if (!started_) return;
  if (mandate_) {
    mandate_->End();
    hooks_->Notify(*runner_, DAVIT_HOOK_NOT_LEADING);
  }
  own_handle_->Cancel();
  hooks_->Notify(*runner_, DAVIT_HOOK_STOP);
}

plugin::Manifest RigInstance::Describe(const RigOptions& options, const std::string& name) {
  const auto general = plugin::AskManifest(*runner_);
  if (!general) Reject(general.error());
  settings_ = ResolveSettings(options.config, general->config_schema);
  auto manifest = plugin::AskManifest(*runner_, name, settings_);
  if (!manifest) Reject(manifest.error());
  for (const std::string& warning : manifest->warnings) {
    base::Logger().Warn("in its manifest, " + warning, {{"plugin", name}});
  }
  manifest_ = Json::Parse(runner_->last().answer);
  return std::move(*manifest);
}

void RigInstance::Start(cache::InformerSource& informers) {
  const plugin::HookResult result = hooks_->Start(*runner_, settings_);
  if (result.status != DAVIT_OK) Reject(plugin::Rejection::Of(result));
  started_ = true;
  for (const auto& watch : services_->watches) watch->Subscribe(informers, false);
}

void RigInstance::SetLeading(bool leading) {
  if (leading == (mandate_ != nullptr)) return;
  if (!leading) {
    std::exchange(mandate_, nullptr)->End();
    Require(hooks_->Notify(*runner_, DAVIT_HOOK_NOT_LEADING));
    return;
  }
  mandate_ = std::make_shared<plugin::Mandate>(
      std::make_shared<election::Term>(services_->clock, base::TimePoint::max()));
  own_handle_->SetMandate(mandate_);
  Require(hooks_->Notify(*runner_, DAVIT_HOOK_LEADING, mandate_));
  // In a first term, the first list has queued every object already.
  if (std::exchange(has_led_, true)) {
    for (const auto& watch : services_->watches) {
      watch->subscription()->Replay({.type = cache::ChangeType::kUpdate, .resync = true});
    }
  }
  for (size_t i = 0; i < services_->manifest.controllers.size(); ++i) {
    for (const std::string& key : services_->manifest.controllers[i].keys) {
      services_->heritage.controllers[i]->Enqueue(key, queue::Priority::kHigh);
    }
  }
}

void RigInstance::HandleChanges() {
  std::set<size_t> replays;
  while (const std::optional<plugin::Letter> letter = services_->mailbox.Take()) {
    if (hooks_->Change(*runner_, *letter)) replays.insert(letter->watch);
    Require(runner_->last());
  }
  for (const size_t watch : replays)
    services_->watches[watch]->subscription()->Replay({.initial = true});
  if (!replays.empty()) HandleChanges();
}

std::optional<Outcome> RigInstance::ReconcileNext() {
  const auto& controllers = services_->heritage.controllers;
  for (size_t position = 0; mandate_ && position < controllers.size(); ++position) {
    if (const auto job = controllers[position]->TryTake()) return Run(position, *job);
  }
  return std::nullopt;
}

Outcome RigInstance::Reconcile(const std::string& key, const std::string& controller) {
  if (!mandate_) throw NotLeader("a standby runs no reconcile");
  const auto& controllers = services_->heritage.controllers;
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
  return Run(position, *wanted);
}

Outcome RigInstance::Run(size_t controller, const plugin::Job& job) {
  plugin::Hooks::Seat seat(*hooks_, *runner_, mandate_);
  // Nothing revokes a rig's hooks.
  const plugin::Outcome ended =
      hooks_->Reconcile(seat, controller, job).value_or(plugin::Outcome());
  services_->heritage.controllers[controller]->Finish(job, ended);
  Outcome outcome{.controller = services_->heritage.controllers[controller]->name(),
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
