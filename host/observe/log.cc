#include "host/observe/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <mutex>

#include "host/json/json_writer.h"
#include "host/observe/log_output.h"

namespace davit::observe {
namespace {

constexpr std::array<std::string_view, 4> kLevelNames = {"debug", "info", "warn", "error"};
constexpr size_t kMaxTextBytes = 8192;

std::atomic<LogLevel> process_level = LogLevel::kInfo;
std::atomic<LogFormat> current_format = LogFormat::kText;

class QueueSink final : public spdlog::sinks::base_sink<std::mutex> {
 protected:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    QueueLogLine({line.data(), line.size()});
  }
  void flush_() override {}
};

// Never freed: detached threads may log while the process ends.
spdlog::logger* NewSink(const char* pattern) {
  auto* sink = new spdlog::logger("davit", std::make_shared<QueueSink>());
  sink->set_pattern(pattern, spdlog::pattern_time_type::utc);
  return sink;
}

spdlog::logger& Sink(LogFormat format) {
  static auto* const text = NewSink("%Y-%m-%dT%H:%M:%S.%eZ %v");
  static auto* const json = NewSink(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ",%v})");
  return format == LogFormat::kJson ? *json : *text;
}

void AppendQuoted(std::string& line, std::string_view text) {
  json::AppendJsonString(line, text.substr(0, kMaxTextBytes));
}

// Quotes only what could be mistaken for the line's own structure.
void AppendText(std::string& line, std::string_view text, bool is_message) {
  const bool plain = std::ranges::all_of(text, [&](char c) {
    return c >= ' ' && c < '\x7f' && (is_message || (c != ' ' && c != '"' && c != '='));
  });
  if (plain && !text.empty()) {
    line += text.substr(0, kMaxTextBytes);
  } else {
    AppendQuoted(line, text);
  }
}

void AppendField(std::string& line, LogFormat format, const LogField& field) {
  if (format == LogFormat::kText) {
    line += ' ';
    AppendText(line, field.name, false);
    line += '=';
    AppendText(line, field.value, false);
    return;
  }
  const bool reserved = field.name == "time" || field.name == "level" || field.name == "msg";
  line += ',';
  AppendQuoted(line, reserved ? "field." + field.name : field.name);
  line += ':';
  AppendQuoted(line, field.value);
}

}  // namespace

std::optional<LogLevel> ParseLogLevel(std::string_view name) {
  const auto* found = std::find(kLevelNames.begin(), kLevelNames.end(), name);
  if (found == kLevelNames.end()) return std::nullopt;
  return static_cast<LogLevel>(found - kLevelNames.begin());
}

void SetLogLevel(LogLevel level) { process_level = level; }
void SetLogFormat(LogFormat format) { current_format = format; }
LogFormat CurrentLogFormat() { return current_format; }
bool LogEnabled(LogLevel level) { return level >= process_level.load(std::memory_order_relaxed); }

void LogThreshold::Override(std::optional<LogLevel> level, Time until) {
  until_ = until;
  override_ = level;
}

bool LogThreshold::Enables(LogLevel level) const {
  std::optional<LogLevel> least = override_;
  if (!least || std::chrono::system_clock::now() >= until_.load()) least = configured_;
  return least ? level >= *least : LogEnabled(level);
}

Logger Logger::With(const LogFields& more) const {
  LogFields fields = fields_;
  fields.insert(fields.end(), more.begin(), more.end());
  return Logger(std::move(fields), threshold_);
}

void Logger::Log(LogLevel level, std::string_view message, const LogFields& fields) const {
  if (!Enabled(level)) return;
  const LogFormat format = current_format;
  const std::string_view level_name = kLevelNames.at(static_cast<size_t>(level));
  std::string line;
  if (format == LogFormat::kJson) {
    line.append(R"("level":")").append(level_name).append(R"(","msg":)");
    AppendQuoted(line, message);
  } else {
    line.append(level_name).append(6 - level_name.size(), ' ');
    AppendText(line, message, true);
  }
  for (const LogField& field : fields_) AppendField(line, format, field);
  for (const LogField& field : fields) AppendField(line, format, field);
  Sink(format).log(spdlog::level::info, spdlog::string_view_t(line));
  AwaitLogLines();
}

void Logger::Fatal(std::string_view message, const LogFields& fields) const {
  Error(message, fields);
  FlushLog();
  std::_Exit(1);
}

}  // namespace davit::observe
