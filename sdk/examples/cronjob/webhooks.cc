#include "webhooks.h"

#include "api.h"
#include "schedule.h"

namespace cronjob {
namespace {

void Default(davit::Client& /*client*/, davit::Admission<api::CronJob>& request) {
  auto& policy = request.object.spec.Edit().concurrency_policy;
  if (!policy) policy = api::CronJobSpecConcurrencyPolicy::kAllow;
}

void Validate(davit::Client& /*client*/, davit::Admission<api::CronJob>& request) {
  const std::string& schedule = *request.object.spec->schedule;
  // An object that was stored with a bad schedule can still be edited, and finish its deletion.
  if (request.old_object && request.old_object->spec->schedule == schedule) return;
  try {
    Schedule{schedule};
  } catch (const davit::Invalid& error) {
    request.Deny("spec.schedule", error.what());
  }
}

// A bad schedule converts too, since one object that does not would fail every list.
void Convert(davit::Client& /*client*/, davit::Json& object, const std::string& version) {
  constexpr std::array kParts = {"minute", "hour", "dayOfMonth", "month", "dayOfWeek"};
  const davit::Json old = object.At("spec.schedule");
  const std::array<std::string, 5> fields = SplitFields(old.AsString());
  davit::Json parts;
  std::string text;
  for (size_t i = 0; i < kParts.size(); ++i) {
    parts.Edit(kParts[i]) = fields[i];
    text += (i == 0 ? "" : " ") + old[kParts[i]].AsString();
  }
  object.Set("spec.schedule", version == "v2" ? parts : davit::Json(text));
}

}  // namespace

void AddWebhooks(davit::Setup& setup) {
  setup.AddMutatingWebhook<api::CronJob>("defaults", Default);
  setup.AddValidatingWebhook<api::CronJob>("schedule", Validate);
  setup.AddConversion(api::CronJob::kResource, Convert);
}

}  // namespace cronjob
