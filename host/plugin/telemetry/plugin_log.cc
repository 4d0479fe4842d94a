#include "host/plugin/telemetry/plugin_log.h"

namespace davit::plugin {
namespace {

constexpr double kLinesPerSecond = 200;
constexpr double kBurst = 2000;
constexpr double kNoticesPerSecond = 0.1;
constexpr size_t kMaxFields = 64;

}  // namespace

LogEntry LogEntry::Read(const Payload& request) {
  const auto level = observe::ParseLogLevel(request.RequiredText("level"));
  if (!level) request.Fail("level", "must be debug, info, warn or error");
  LogEntry entry{*level, request.Text("message")};
  for (const auto& [key, value] : request.Typed("fields", json::JsonType::kObject).Members()) {
    if (entry.fields.size() == kMaxFields) break;
    std::string name = key.String();
    if (name == "plugin" || name == "controller") name.insert(0, "field.");
    entry.fields.emplace_back(name, value.PlainText());
  }
  return entry;
}

PluginLog::PluginLog(const std::string& plugin, const observe::LogThreshold& threshold,
                     const base::Clock& clock, prometheus::Counter& dropped)
    : log_({{"plugin", plugin}}, &threshold),
      lines_(clock, kLinesPerSecond, kBurst),
      debug_lines_(clock, kLinesPerSecond, kBurst),
      notices_(clock, kNoticesPerSecond, 1),
      dropped_(dropped) {}

void PluginLog::Write(observe::LogLevel level, std::string_view message,
                      const observe::LogFields& fields) {
  if (!Enabled(level)) return;
  if ((level == observe::LogLevel::kDebug ? debug_lines_ : lines_).TryTake()) {
    log_.Log(level, message, fields);
    return;
  }
  dropped_.Increment();
  if (notices_.TryTake()) log_.Warn("too many log lines for this plugin; dropping some");
}

}  // namespace davit::plugin
