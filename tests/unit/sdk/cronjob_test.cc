#include <davit/davit.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "davit/testing/plugin_rig.h"
#include "sdk/examples/cronjob/schedule.h"

namespace davit::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr ConstResource kCronJobs{"examples.davit.dev", "v1", "cronjobs", "CronJob"};
constexpr ConstResource kBatchJobs{"batch", "v1", "jobs", "Job"};

// A Thursday.
const Time kStart = *ParseTime("2030-01-31T10:07:30Z");

TEST(ScheduleTest, ItFindsTheTimesAroundAnother) {
  for (const auto& [text, before, after] : std::vector<std::array<std::string, 3>>{
           {"* * * * *", "2030-01-31T10:07", "2030-01-31T10:08"},
           {" */15\t* * * *\n", "2030-01-31T10:00", "2030-01-31T10:15"},
           {"5/20 9-17/4 * * *", "2030-01-31T09:45", "2030-01-31T13:05"},
           {"0 0 * * MON,7", "2030-01-28T00:00", "2030-02-03T00:00"},
           {"0 0 2 * wed", "2030-01-30T00:00", "2030-02-02T00:00"},
           {"0 0 29 feb *", "2028-02-29T00:00", "2032-02-29T00:00"},
           {"@monthly", "2030-01-01T00:00", "2030-02-01T00:00"}}) {
    const cronjob::Schedule schedule(text);
    EXPECT_EQ(FormatTime(schedule.AtOrBefore(kStart)), before + ":00Z") << text;
    EXPECT_EQ(FormatTime(schedule.After(kStart)), after + ":00Z") << text;
  }
}

TEST(ScheduleTest, AMistakeIsRefused) {
  for (const char* text : {"", "* * * *", "60 * * * *", "*/0 * * * *", "5-1 * * * *", "1, * * * *",
                           "* * 0 * *", "* * * janu *", "0 0 30 2 *", "@often"}) {
    EXPECT_THROW(cronjob::Schedule{text}, Invalid) << text;
  }
}

class CronJobTest : public ::testing::Test {
 protected:
  void Put(const Json& settings = Json::Object()) {
    const Json spec = {{"schedule", "*/10 * * * *"},
                       {"jobTemplate", {{"spec", {{"parallelism", 2}}}}}};
    rig_.Put(kCronJobs, NewObject(kCronJobs, key_, {{"spec", Json(spec).Merge(settings)}}));
    rig_.Settle();
  }

  // The time of day of each Job.
  std::vector<std::string> Jobs() const {
    std::vector<std::string> times;
    for (const Json& job : rig_.List(kBatchJobs)) {
      times.push_back(
          job.At(AnnotationPath("examples.davit.dev/scheduled-at")).AsString().substr(11, 5));
    }
    return times;
  }

  void FinishNewest(const char* condition) {
    const Json job = rig_.List(kBatchJobs).back();
    const Json conditions = Json::Array({Json{{"type", condition}, {"status", "True"}}});
    rig_.Merge(kBatchJobs, {"shop", job.At("metadata.name").AsString()},
               {{"status", {{"conditions", conditions}}}});
    rig_.Settle();
  }

  Json Status() const { return rig_.Get(kCronJobs, key_)["status"]; }

  const Key key_{"shop", "report"};
  PluginRig rig_{{.path = CRONJOB, .now = kStart}};
};

TEST_F(CronJobTest, EachTimeAfterItsCreationGetsOneJob) {
  Put();
  rig_.Advance(2min);
  EXPECT_THAT(Jobs(), IsEmpty());

  rig_.Advance(21min);

  EXPECT_THAT(Jobs(), ElementsAre("10:10", "10:20", "10:30"));
  EXPECT_EQ(rig_.List(kBatchJobs)[0].At("spec.parallelism"), 2);
  EXPECT_EQ(Status()["active"].size(), 3U);
  EXPECT_EQ(Status()["lastScheduleTime"], "2030-01-31T10:30:00Z");
}

TEST_F(CronJobTest, ForbidWaitsForTheActiveJobAndThenStartsOnlyTheLatest) {
  Put({{"concurrencyPolicy", "Forbid"}});
  rig_.Advance(25min);
  EXPECT_THAT(Jobs(), ElementsAre("10:10"));

  FinishNewest("Complete");

  EXPECT_THAT(Jobs(), ElementsAre("10:10", "10:30"));
}

TEST_F(CronJobTest, ReplaceDeletesTheActiveJob) {
  Put({{"concurrencyPolicy", "Replace"}});
  rig_.Advance(25min);

  EXPECT_THAT(Jobs(), ElementsAre("10:30"));
}

TEST_F(CronJobTest, HistoryIsLimitedAndADeletedJobIsNotStartedAgain) {
  Put({{"successfulJobsHistoryLimit", 1}, {"failedJobsHistoryLimit", 0}});
  for (const char* condition : {"Complete", "Complete", "Failed"}) {
    rig_.Advance(10min);
    FinishNewest(condition);
  }

  EXPECT_THAT(Jobs(), ElementsAre("10:20"));
  EXPECT_FALSE(Status().Has("active"));
}

TEST_F(CronJobTest, ATimePastItsDeadlineIsSkipped) {
  Put({{"suspend", true}, {"startingDeadlineSeconds", 60}});
  rig_.Advance(10min);
  rig_.Merge(kCronJobs, key_, {{"spec", {{"suspend", false}}}});
  rig_.Advance(5min);

  EXPECT_THAT(Jobs(), ElementsAre("10:20"));
}

TEST_F(CronJobTest, ABadScheduleIsReportedInTheStatus) {
  Put({{"schedule", "61 * * * *"}});

  EXPECT_EQ(Status().At("conditions[0].status"), "False");
  EXPECT_THAT(Status().At("conditions[0].message").AsString(), HasSubstr("is no minute"));
}

}  // namespace
}  // namespace davit::testing
