#pragma once

#include <atomic>
#include <chrono>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace davit::observe {

enum class LogLevel { kDebug, kInfo, kWarn, kError };
enum class LogFormat { kText, kJson };

std::optional<LogLevel> ParseLogLevel(std::string_view name);

// The process has one log, on standard error. Both may be changed at any time.
void SetLogLevel(LogLevel level);
void SetLogFormat(LogFormat format);
LogFormat CurrentLogFormat();
bool LogEnabled(LogLevel level);

// The level for some loggers, where it differs from the process's. Thread-safe.
class LogThreshold {
 public:
  using Time = std::chrono::system_clock::time_point;

  void Configure(std::optional<LogLevel> level) { configured_ = level; }
  // Wins over the configured level until that time.
  void Override(std::optional<LogLevel> level, Time until);
  bool Enables(LogLevel level) const;

 private:
  std::atomic<std::optional<LogLevel>> configured_{std::nullopt};
  std::atomic<std::optional<LogLevel>> override_{std::nullopt};
  std::atomic<Time> until_{Time()};
};

struct LogField {
  LogField(std::string_view field_name, std::string_view text) : name(field_name), value(text) {}
  LogField(std::string_view field_name, std::integral auto number)
      : name(field_name), value(std::to_string(number)) {}

  std::string name;
  std::string value;
};
using LogFields = std::vector<LogField>;

// Writes lines that carry a fixed set of fields. Whatever bytes message and fields hold, one call
// gives one line, and no call waits long for standard error. Thread-safe.
class Logger {
 public:
  Logger() = default;
  // `threshold`, if there is one, must outlive it.
  explicit Logger(LogFields fields, const LogThreshold* threshold = nullptr)
      : fields_(std::move(fields)), threshold_(threshold) {}

  Logger With(const LogFields& more) const;
  bool Enabled(LogLevel level) const {
    return threshold_ != nullptr ? threshold_->Enables(level) : LogEnabled(level);
  }

  void Log(LogLevel level, std::string_view message, const LogFields& fields = {}) const;
  void Debug(std::string_view message, const LogFields& fields = {}) const {
    Log(LogLevel::kDebug, message, fields);
  }
  void Info(std::string_view message, const LogFields& fields = {}) const {
    Log(LogLevel::kInfo, message, fields);
  }
  void Warn(std::string_view message, const LogFields& fields = {}) const {
    Log(LogLevel::kWarn, message, fields);
  }
  void Error(std::string_view message, const LogFields& fields = {}) const {
    Log(LogLevel::kError, message, fields);
  }
  // Logs an error and ends the process with status 1, running no destructor.
  [[noreturn]] void Fatal(std::string_view message, const LogFields& fields = {}) const;

 private:
  LogFields fields_;
  const LogThreshold* threshold_ = nullptr;
};

}  // namespace davit::observe
