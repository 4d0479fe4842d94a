#pragma once

#include <davit/times.h>

#include <array>
#include <bitset>
#include <chrono>
#include <string>
#include <string_view>

namespace cronjob {

// The text of each field, unchecked. Missing ones are empty, and the last has any extra words.
std::array<std::string, 5> SplitFields(std::string_view text);

// Cron's five fields, in UTC: minute, hour, day of the month, month and day of the week. Each is a
// list such as `*`, `5`, `1-5`, `*/15` or `mon,wed`. Names such as @daily work too.
class Schedule {
 public:
  // Throws davit::Invalid, also for a date that never comes, such as 30 February.
  explicit Schedule(std::string_view text);

  // The first time after `time`.
  davit::Time After(davit::Time time) const;
  // The last time that is not after `time`.
  davit::Time AtOrBefore(davit::Time time) const;

 private:
  using Minute = std::chrono::sys_time<std::chrono::minutes>;

  bool HasDay(std::chrono::sys_days day) const;
  // The nearest matching minute from `start` on. `direction` is 1 or -1.
  Minute Find(Minute start, int direction) const;

  std::bitset<64> minutes_, hours_, days_, months_, weekdays_;
  bool either_day_ = false;  // Cron's rule if both fields for the day are restricted.
};

}  // namespace cronjob
