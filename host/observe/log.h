#pragma once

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
  explicit Logger(LogFields fields) : fields_(std::move(fields)) {}

  Logger With(const LogFields& more) const;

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
};

}  // namespace davit::observe
