#pragma once

#include "davit/internal/inline.h"
#include "davit/times.h"

namespace davit {

DAVIT_INLINE Time Now() {
  return std::chrono::time_point_cast<Time::duration>(std::chrono::system_clock::now());
}

namespace internal {

DAVIT_INLINE std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

DAVIT_INLINE bool TakeChar(std::string_view& text, char wanted) {
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

// `unit` times the number "whole.fraction", rounded down; nothing if that overflows.
inline std::optional<int64_t> Scale(std::string_view whole, std::string_view fraction,
                                    int64_t unit) {
  int64_t part = 0;
  for (size_t i = fraction.size(); i > 0; --i) part = (part + (fraction[i - 1] - '0') * unit) / 10;
  int64_t total = 0;
  for (const char digit : whole) {
    if (__builtin_mul_overflow(total, 10, &total) ||
        __builtin_add_overflow(total, (digit - '0') * unit, &total)) {
      return std::nullopt;
    }
  }
  if (__builtin_add_overflow(total, part, &total)) return std::nullopt;
  return total;
}

// One number with its unit, in nanoseconds.
inline std::optional<int64_t> TakeDurationTerm(std::string_view& text, bool with_days) {
  struct Unit {
    std::string_view name;
    int64_t nanoseconds;
  };
  constexpr std::array<Unit, 8> kUnits{{{"ns", 1},
                                        {"us", 1'000},
                                        {"\xc2\xb5s", 1'000},
                                        {"\xce\xbcs", 1'000},
                                        {"ms", 1'000'000},
                                        {"s", 1'000'000'000},
                                        {"m", 60'000'000'000},
                                        {"h", 3'600'000'000'000}}};
  const std::string_view whole = TakeDigits(text);
  const std::string_view fraction = TakeChar(text, '.') ? TakeDigits(text) : "";
  const std::string_view name = text.substr(0, text.find_first_of("0123456789."));
  text.remove_prefix(name.size());
  if (whole.empty() && fraction.empty()) return std::nullopt;
  for (const Unit& unit : kUnits) {
    if (unit.name == name) return Scale(whole, fraction, unit.nanoseconds);
  }
  constexpr int64_t kDay = 24 * kUnits.back().nanoseconds;
  if (with_days && name == "d") return Scale(whole, fraction, kDay);
  if (with_days && name == "w") return Scale(whole, fraction, 7 * kDay);
  return std::nullopt;
}

inline std::string Padded(uint64_t number, size_t width) {
  const std::string digits = std::to_string(number);
  return std::string(digits.size() < width ? width - digits.size() : 0, '0') + digits;
}

// `count` / `unit` as a decimal with no trailing zeros. `unit` is a power of ten.
inline std::string Decimal(uint64_t count, uint64_t unit) {
  std::string text =
      std::to_string(count / unit) + "." + std::to_string(unit + count % unit).substr(1);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.back() == '.') text.pop_back();
  return text;
}

// Exactly `width` digits that give at most `most`, and then `separator` if there is one.
inline bool TakeTimeField(std::string_view& text, size_t width, int most, char separator,
                          int& value) {
  const std::string_view digits = TakeDigits(text);
  if (digits.size() != width) return false;
  value = static_cast<int>(Scale(digits, "", 1).value_or(0));
  return value <= most && (separator == '\0' || TakeChar(text, separator));
}

inline std::optional<std::chrono::minutes> ParseZone(std::string_view text) {
  if (text == "Z") return std::chrono::minutes(0);
  const bool west = TakeChar(text, '-');
  int hours = 0;
  int minutes = 0;
  if ((!west && !TakeChar(text, '+')) || !TakeTimeField(text, 2, 23, ':', hours) ||
      !TakeTimeField(text, 2, 59, '\0', minutes) || !text.empty()) {
    return std::nullopt;
  }
  return std::chrono::minutes((west ? -1 : 1) * (hours * 60 + minutes));
}

DAVIT_INLINE std::string FormatDateAndClock(Time time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time - day).count();
  std::string text = Padded(static_cast<int>(date.year()), 4);
  text.append("-").append(Padded(static_cast<unsigned>(date.month()), 2));
  text.append("-").append(Padded(static_cast<unsigned>(date.day()), 2));
  text.append("T").append(Padded(seconds / 3600, 2));
  text.append(":").append(Padded(seconds / 60 % 60, 2));
  return text.append(":").append(Padded(seconds % 60, 2));
}

}  // namespace internal

DAVIT_INLINE std::optional<Duration> ParseDuration(std::string_view text) {
  return internal::ReadDuration(text, /*with_days=*/false);
}

DAVIT_INLINE std::optional<Duration> internal::ReadDuration(std::string_view text, bool with_days) {
  const bool negative = internal::TakeChar(text, '-');
  if (!negative) internal::TakeChar(text, '+');
  if (text == "0") return Duration(0);
  if (text.empty()) return std::nullopt;
  int64_t total = 0;
  while (!text.empty()) {
    const std::optional<int64_t> term = internal::TakeDurationTerm(text, with_days);
    if (!term || __builtin_add_overflow(total, negative ? -*term : *term, &total))
      return std::nullopt;
  }
  return Duration(total);
}

DAVIT_INLINE std::string FormatDuration(Duration duration) {
  constexpr uint64_t kMillisecond = 1'000'000;
  constexpr uint64_t kSecond = 1000 * kMillisecond;
  constexpr uint64_t kMinute = 60 * kSecond;
  if (duration.count() == 0) return "0s";
  const auto count = static_cast<uint64_t>(duration.count());
  const uint64_t size = duration.count() < 0 ? 0 - count : count;
  std::string text = duration.count() < 0 ? "-" : "";
  if (size < kSecond) return text + internal::Decimal(size, kMillisecond) + "ms";
  if (size >= 60 * kMinute) text += std::to_string(size / kMinute / 60) + "h";
  if (size / kMinute % 60 != 0) text += std::to_string(size / kMinute % 60) + "m";
  if (size % kMinute != 0) text += internal::Decimal(size % kMinute, kSecond) + "s";
  return text;
}

DAVIT_INLINE std::optional<Time> ParseTime(std::string_view text) {
  using internal::TakeTimeField;
  int year = 0;
  int month = 0;
  int day = 0;
  int hour = 0;
  int minute = 0;
  int second = 0;
  if (!TakeTimeField(text, 4, 9999, '-', year) || !TakeTimeField(text, 2, 12, '-', month) ||
      !TakeTimeField(text, 2, 31, 'T', day) || !TakeTimeField(text, 2, 23, ':', hour) ||
      !TakeTimeField(text, 2, 59, ':', minute) || !TakeTimeField(text, 2, 59, '\0', second)) {
    return std::nullopt;
  }
  const std::string_view fraction =
      internal::TakeChar(text, '.') ? internal::TakeDigits(text) : "0";
  const std::optional<std::chrono::minutes> zone = internal::ParseZone(text);
  const std::chrono::year_month_day date = std::chrono::year(year) / month / day;
  if (fraction.empty() || !zone || !date.ok()) return std::nullopt;
  return std::chrono::sys_days(date) + std::chrono::seconds((hour * 60 + minute) * 60 + second) +
         std::chrono::microseconds(internal::Scale("", fraction, 1'000'000).value_or(0)) - *zone;
}

DAVIT_INLINE std::string FormatMicroTime(Time time) {
  const auto fraction = time - std::chrono::floor<std::chrono::seconds>(time);
  return internal::FormatDateAndClock(time) + "." + internal::Padded(fraction.count(), 6) + "Z";
}

}  // namespace davit
