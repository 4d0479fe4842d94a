#include "host/plugin/instance/webhook_calls.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "host/base/text.h"

namespace davit::plugin {
namespace {

using observe::LogLevel;

constexpr size_t kMostThreads = 32;
constexpr size_t kMostWaiting = 256;

Verdict Failure(const HookResult& result) {
  return {.error = result.Message(), .panicked = result.status == DAVIT_PANIC};
}

// Paths only, since a value may be a secret.
std::string PathsOf(const std::string& patch) {
  constexpr size_t kMostPaths = 10;
  std::vector<std::string> paths;
  for (const json::JsonView operation : json::JsonView::Trusted(patch).Elements()) {
    if (paths.size() == kMostPaths) return base::Join(paths) + " and more";
    paths.push_back(operation["path"].String());
  }
  return base::Join(paths);
}

// Empty if it admits the object as it is.
std::string Effect(const Verdict& verdict) {
  if (!verdict.denials.empty()) return "deny this: " + verdict.Reasons();
  return verdict.patch.empty() ? "" : "change " + PathsOf(verdict.patch);
}

}  // namespace

WebhookCalls::WebhookCalls(InstanceContext& context, Hooks& hooks)
    : context_(context),
      hooks_(hooks),
      admission_threads_("a/" + context.options.name, kMostThreads, kMostWaiting),
      conversion_threads_("c/" + context.options.name, kMostThreads, kMostWaiting) {
  for (const WebhookSpec& spec : context.manifest.webhooks) {
    paths_.push_back(spec.Path(context.options.name));
    metrics_.emplace_back(*context.telemetry.metrics, paths_.back(), spec.is_conversion(),
                          context.options.dry_run);
  }
}

std::optional<size_t> WebhookCalls::Find(std::string_view path) const {
  const auto found = std::ranges::find(paths_, path);
  if (found == paths_.end()) return std::nullopt;
  return found - paths_.begin();
}

std::optional<Verdict> WebhookCalls::Call(size_t webhook, const Review& review,
                                          const std::stop_token& stop) {
  base::MutexLock lock(mutex_);
  std::shared_ptr<Runner> runner = runner_;
  if (!runner || runner->death()) {
    lock.unlock();
    return std::nullopt;
  }
  ++running_;
  called_ = true;
  lock.unlock();

  Verdict verdict;
  try {
    verdict = review.conversion ? Convert(*runner, webhook, review, stop)
                                : Admit(*runner, webhook, review, stop);
  } catch (const std::exception& error) {
    verdict.error = std::string("unreadable answer: ") + error.what();
  }
  runner.reset();
  lock.lock();
  if (--running_ == 0 && !runner_) context_.wakeup.Signal();
  return verdict;
}

Verdict WebhookCalls::Admit(Runner& runner, size_t webhook, const Review& review,
                            const std::stop_token& stop) {
  const WebhookSpec& spec = context_.manifest.webhooks[webhook];
  const HookResult result = hooks_.Webhook(runner,
                                           {.hook = DAVIT_HOOK_WEBHOOK,
                                            .key = review.key,
                                            .webhook = paths_[webhook],
                                            .awaits_caches = stop.stop_possible()},
                                           AdmissionRequest(webhook, spec, review), stop);
  if (result.status != DAVIT_OK) return Failure(result);
  return ReadAdmissionAnswer(spec, review, result.answer);
}

// It never waits for a cache, whose list may be waiting for this conversion.
Verdict WebhookCalls::Convert(Runner& runner, size_t webhook, const Review& review,
                              const std::stop_token& stop) {
  Verdict verdict;
  for (const json::JsonView object : review.request["objects"].Elements()) {
    if (object["apiVersion"].IsString(review.desired_api_version)) {
      verdict.converted.emplace_back(object.text());
      continue;
    }
    if (stop.stop_requested()) return {.error = "cancelled"};
    const std::string key = cache::ObjectMeta::Of(object).key;
    const HookResult result =
        hooks_.Webhook(runner, {.hook = DAVIT_HOOK_WEBHOOK, .key = key, .webhook = paths_[webhook]},
                       ConversionRequest(webhook, review, object), stop);
    if (result.status != DAVIT_OK) {
      verdict = Failure(result);
      verdict.error.insert(0, key + ": ");
      return verdict;
    }
    verdict.converted.push_back(ReadConvertedObject(review, object, result.answer));
  }
  return verdict;
}

Verdict WebhookCalls::Conclude(size_t webhook, const Review& review, Verdict verdict) const {
  const WebhookSpec& spec = context_.manifest.webhooks[webhook];
  const WebhookMetrics& metrics = metrics_[webhook];
  const bool dry_run = context_.options.dry_run && !review.conversion;
  const auto log = [&](LogLevel level, std::string_view message, observe::LogFields fields) {
    if (!review.conversion) fields.emplace_back("operation", review.operation);
    const CallContext caller{.key = review.key, .webhook = paths_[webhook]};
    context_.telemetry.log.Write(level, message, caller.Fields(std::move(fields)));
  };
  const auto warn = [&](std::string_view prefix, std::string_view text) {
    verdict.warnings.push_back(
        fmt::format("{}{} {}", prefix, spec.QualifiedName(context_.options.name), text));
    return Verdict{.warnings = std::move(verdict.warnings)};
  };

  if (!verdict.error.empty()) {
    metrics.errors.Increment();
    if (verdict.panicked) {
      metrics.panics.Increment();
    } else {
      log(LogLevel::kError, "webhook failed", {{"error", verdict.error}});
    }
    if (!dry_run && !spec.ignore_failures) {
      // The API server words every refusal as a denial.
      if (!review.conversion) verdict.error.insert(0, "the webhook failed: ");
      return verdict;
    }
    return warn(dry_run ? "dry run: " : "", "failed, which is ignored: " + verdict.error);
  }
  if (!verdict.denials.empty()) {
    metrics.denied.Increment();
  } else {
    (verdict.patch.empty() ? metrics.passed : metrics.patched).Increment();
  }
  if (!dry_run && !context_.telemetry.log.Enabled(LogLevel::kDebug)) return verdict;
  const std::string effect = Effect(verdict);
  if (!dry_run || effect.empty()) {
    log(LogLevel::kDebug, "webhook answered", {{"effect", effect.empty() ? "none" : effect}});
    return verdict;
  }
  log(LogLevel::kInfo, "dry run: the webhook would " + effect, {});
  return warn("dry run: ", "would " + effect);
}

void WebhookCalls::SetRunner(std::shared_ptr<Runner> runner) {
  const base::MutexLock lock(mutex_);
  runner_.swap(runner);  // The earlier one is freed outside the lock.
}

bool WebhookCalls::accepting() const {
  const base::MutexLock lock(mutex_);
  return runner_ && !runner_->death();
}

void WebhookCalls::SetHeld(bool held) {
  const base::MutexLock lock(mutex_);
  if (std::exchange(held_, held) && !held) context_.wakeup.Signal();
}

bool WebhookCalls::TryFinish() {
  std::shared_ptr<Runner> dropped;
  const base::MutexLock lock(mutex_);
  if (held_ && runner_ && !runner_->death()) return false;
  dropped.swap(runner_);
  return running_ == 0;
}

bool WebhookCalls::TakeProgress() {
  const base::MutexLock lock(mutex_);
  return std::exchange(called_, false);
}

}  // namespace davit::plugin
