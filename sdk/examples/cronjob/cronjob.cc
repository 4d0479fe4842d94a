// Creates Jobs on a schedule, as Kubernetes' own CronJob does.
#include <davit/davit.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "api.h"
#include "crd-v2.yaml.h"
#include "crd.yaml.h"
#include "schedule.h"
#include "webhooks.h"

namespace cronjob {
namespace {

using Policy = api::CronJobSpecConcurrencyPolicy;

constexpr const char* kLabel = "examples.davit.dev/cronjob";
constexpr const char* kScheduledAt = "examples.davit.dev/scheduled-at";

// The Jobs of one CronJob, each list oldest first.
struct Jobs {
  std::vector<api::Job> active;
  std::vector<api::Job> succeeded;
  std::vector<api::Job> failed;
};

bool Is(const api::Job& job, std::string_view condition) {
  const auto* const found = davit::FindCondition(job.status->conditions, condition);
  return found != nullptr && found->status == "True";
}

davit::Time ScheduledAt(const api::Job& job) {
  const auto& annotations = *job.metadata->annotations;
  const auto found = annotations.find(kScheduledAt);
  return davit::ParseTime(found == annotations.end() ? "" : found->second).value_or(davit::Time());
}

class CronJobs : public davit::Plugin {
 public:
  struct Settings {
    bool webhooks = true;

    void Declare(davit::Schema& schema) {
      schema.Add("webhooks", webhooks, "False leaves out the webhooks, and with them version v2.");
    }
  };

  CronJobs(davit::Setup& setup, const Settings& settings)
      : cron_jobs_(setup.AddWatch<api::CronJob>()),
        jobs_(setup.AddWatch<api::Job>().LabelSelector(kLabel).Index(
            "owner", "metadata.ownerReferences[*].uid")) {
    setup.AddCrd(kCrd + std::string(settings.webhooks ? kCrdV2 : ""));
    if (settings.webhooks) AddWebhooks(setup);
    setup.Allow<api::CronJob>({"patch"}, {.subresource = "status"});
    setup.Allow<api::Job>({"create", "delete"});
    setup.AllowEvents();
    setup.AllowShards();
    setup.AddController("cronjobs", this, &CronJobs::Reconcile).For(cron_jobs_).Owns(jobs_);
  }

 private:
  davit::Result Reconcile(davit::Client& client, const davit::Request& request) const {
    const std::optional<api::CronJob> cron_job = client.Get(cron_jobs_, request.key);
    if (!cron_job || cron_job->metadata->deletion_timestamp) return davit::Done();

    const davit::Time now = client.Now();
    davit::Condition ready = {"Ready", "True", "Scheduled", "", *cron_job->metadata->generation};
    davit::Result result = davit::Done();
    try {
      const Schedule schedule(*cron_job->spec->schedule);
      if (*cron_job->spec->suspend) {
        ready.reason = "Suspended";
      } else {
        StartIfDue(client, *cron_job, schedule.AtOrBefore(now));
        result = davit::RequeueAfter(schedule.After(now) - client.Now());
      }
    } catch (const davit::Invalid& error) {
      // The schedule or the Job's template is wrong, and only an edit can help.
      ready = {"Ready", "False", "InvalidSpec", error.what(), ready.observed_generation};
    }

    // The status comes first, so that the time of a Job is on record before the Job is deleted.
    const Jobs jobs = JobsOf(client, *cron_job);
    client.ModifyStatus(*cron_job, [&](api::CronJobStatus& status) {
      status.active.reset();
      for (const api::Job& job : jobs.active) status.active.Edit().push_back(*job.metadata->name);
      status.last_schedule_time = LastScheduled(*cron_job, jobs);
      davit::SetCondition(status.conditions, ready, now);
    });
    DeleteOldest(client, jobs.succeeded, cron_job->spec->successful_jobs_history_limit.value_or(3));
    DeleteOldest(client, jobs.failed, cron_job->spec->failed_jobs_history_limit.value_or(1));
    return result;
  }

  // The cache shows this plugin's own writes, so a Job that it has just created is among these.
  Jobs JobsOf(const davit::Client& client, const api::CronJob& cron_job) const {
    std::vector<api::Job> owned = client.Lookup(jobs_, "owner", *cron_job.metadata->uid,
                                                {.ns = *cron_job.metadata->namespace_});
    std::ranges::sort(owned, {}, ScheduledAt);
    Jobs jobs;
    for (const api::Job& job : owned) {
      auto& list = Is(job, "Complete") ? jobs.succeeded
                   : Is(job, "Failed") ? jobs.failed
                                       : jobs.active;
      list.push_back(job);
    }
    return jobs;
  }

  static davit::Optional<davit::Time> LastScheduled(const api::CronJob& cron_job,
                                                    const Jobs& jobs) {
    davit::Optional<davit::Time> last = cron_job.status->last_schedule_time;
    for (const auto* list : {&jobs.active, &jobs.succeeded, &jobs.failed}) {
      if (!list->empty() && ScheduledAt(list->back()) > *last) last = ScheduledAt(list->back());
    }
    return last;
  }

  // Of several missed times, only the latest gets a Job.
  void StartIfDue(const davit::Client& client, const api::CronJob& cron_job,
                  davit::Time due) const {
    const api::CronJobSpec& spec = *cron_job.spec;
    const Jobs jobs = JobsOf(client, cron_job);
    if (due <= LastScheduled(cron_job, jobs).value_or(*cron_job.metadata->creation_timestamp))
      return;
    const auto& deadline = spec.starting_deadline_seconds;
    if (deadline && client.Now() > due + std::chrono::seconds(*deadline)) return;
    if (spec.concurrency_policy == Policy::kForbid && !jobs.active.empty()) return;
    if (spec.concurrency_policy == Policy::kReplace) DeleteOldest(client, jobs.active, 0);

    // The name follows from the time, so not even a new leader can start a second Job for it.
    const auto minute = std::chrono::floor<std::chrono::minutes>(due).time_since_epoch().count();
    const std::string name = *cron_job.metadata->name + "-" + std::to_string(minute);
    // The template's spec is free-form, so the Job is built as JSON.
    davit::Json job = *spec.job_template;
    job.Set("metadata.namespace", *cron_job.metadata->namespace_).Set("metadata.name", name);
    job.Set(davit::LabelPath(kLabel), *cron_job.metadata->name);
    job.Set(davit::AnnotationPath(kScheduledAt), davit::FormatTime(due));
    davit::SetOwner(job, cron_job);
    client.Create(api::Job::kResource, job);
    client.RecordEvent(cron_job, "Started", "Created the Job " + name);
  }

  static void DeleteOldest(const davit::Client& client, const std::vector<api::Job>& jobs,
                           int64_t keep) {
    for (int64_t i = 0; i < std::ssize(jobs) - keep; ++i) {
      // Without a policy, a Job leaves its Pods behind.
      client.Delete(jobs[static_cast<size_t>(i)], {.propagation_policy = "Background"});
    }
  }

  davit::TypedWatch<api::CronJob> cron_jobs_;
  davit::TypedWatch<api::Job> jobs_;
};

}  // namespace
}  // namespace cronjob

DAVIT_PLUGIN(cronjob::CronJobs, "cronjob", "0.1.0", "Creates Jobs on a schedule.");
