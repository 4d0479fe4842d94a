#include "host/plugin/client/write_report.h"

#include "host/base/text.h"

namespace davit::plugin {

using observe::LogLevel;

WriteReport::~WriteReport() {
  ReconcileRecord* const record = caller_.record;
  if (telemetry_.log.Enabled(LogLevel::kDebug)) {
    observe::LogFields fields = {{"verb", write.verb}, {"target", write.target}};
    if (write.code != 0) fields.emplace_back("code", write.code);
    if (!write.fields.empty()) fields.emplace_back("fields", base::Join(write.fields, ","));
    if (!write.dry_run.empty()) fields.emplace_back("dryRun", write.dry_run);
    if (record != nullptr) fields.emplace_back("trigger", record->trigger.ToString());
    telemetry_.log.Write(LogLevel::kDebug, "write", caller_.Fields(std::move(fields)));
  }
  if (record == nullptr) return;
  if (record->writes.size() < ReconcileRecord::kMaxWrites) {
    record->writes.push_back(std::move(write));
  } else {
    ++record->more_writes;
  }
}

bool WriteReport::wanted() const {
  return (caller_.record != nullptr && telemetry_.history.enabled()) ||
         telemetry_.log.Enabled(LogLevel::kDebug);
}

}  // namespace davit::plugin
