#include "schedule.h"

#include <davit/error.h>
#include <strings.h>

#include <charconv>
#include <iterator>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace cronjob {
namespace {

namespace chrono = std::chrono;

struct Field {
  const char* title;
  int first;
  int last;
  std::string_view names{};  // Three letters for each value from `first` on.

  [[noreturn]] void Refuse(std::string_view text) const {
    throw davit::Invalid("\"" + std::string(text) + "\" is no " + title + " from " +
                         std::to_string(first) + " to " + std::to_string(last));
  }

  int Value(std::string_view text) const {
    for (size_t at = 0; text.size() == 3 && at < names.size(); at += 3) {
      if (strncasecmp(&names[at], &text[0], 3) == 0) return first + static_cast<int>(at / 3);
    }
    int value = -1;
    const auto read = std::from_chars(text.begin(), text.end(), value);
    if (read.ptr != text.end() || value < first || value > last) Refuse(text);
    return value;
  }

  // One item of a list: a value, a range or *, and perhaps a step.
  std::bitset<64> Item(std::string_view text) const {
    const size_t slash = text.find('/');
    const bool has_step = slash != std::string_view::npos;
    const int step = has_step ? Field{"step", 1, 60}.Value(text.substr(slash + 1)) : 1;
    const std::string_view range = text.substr(0, slash);
    int from = first;
    int to = last;
    if (range != "*") {
      const size_t dash = range.find('-');
      from = Value(range.substr(0, dash));
      if (dash != std::string_view::npos) {
        to = Value(range.substr(dash + 1));
      } else if (!has_step) {
        to = from;
      }
    }
    if (from > to) Refuse(range);
    std::bitset<64> values;
    for (int value = from; value <= to; value += step) values.set(static_cast<size_t>(value));
    return values;
  }

  std::bitset<64> List(std::string_view text) const {
    std::bitset<64> values;
    for (size_t at = 0, comma = 0; comma != std::string_view::npos; at = comma + 1) {
      comma = text.find(',', at);
      values |= Item(text.substr(at, comma - at));
    }
    return values;
  }
};

std::vector<std::string> Words(std::string_view text) {
  std::istringstream stream{std::string(text)};
  return {std::istream_iterator<std::string>(stream), {}};
}

}  // namespace

std::array<std::string, 5> SplitFields(std::string_view text) {
  const std::map<std::string, const char*> named = {
      {"@hourly", "0 * * * *"},  {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
      {"@weekly", "0 0 * * 0"},  {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
      {"@annually", "0 0 1 1 *"}};
  std::vector<std::string> words = Words(text);
  if (words.size() == 1 && named.contains(words[0])) words = Words(named.at(words[0]));
  std::array<std::string, 5> fields;
  for (size_t i = 0; i < words.size(); ++i) {
    if (i < fields.size()) {
      fields[i] = words[i];
    } else {
      fields.back() += " " + words[i];
    }
  }
  return fields;
}

Schedule::Schedule(std::string_view text) {
  const std::array<std::string, 5> words = SplitFields(text);
  if (Words(words.back()).size() != 1) {
    throw davit::Invalid("it needs five fields, as in \"*/5 * * * *\", or a name such as @daily");
  }
  minutes_ = Field{"minute", 0, 59}.List(words[0]);
  hours_ = Field{"hour", 0, 23}.List(words[1]);
  days_ = Field{"day of the month", 1, 31}.List(words[2]);
  months_ = Field{"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"}.List(words[3]);
  weekdays_ = Field{"day of the week", 0, 7, "sunmontuewedthufrisat"}.List(words[4]);
  if (weekdays_[7]) weekdays_.set(0);
  either_day_ = words[2][0] != '*' && words[4][0] != '*';
  Find(Minute(), 1);
}

davit::Time Schedule::After(davit::Time time) const {
  return Find(chrono::floor<chrono::minutes>(time) + chrono::minutes(1), 1);
}

davit::Time Schedule::AtOrBefore(davit::Time time) const {
  return Find(chrono::floor<chrono::minutes>(time), -1);
}

bool Schedule::HasDay(chrono::sys_days day) const {
  const chrono::year_month_day date(day);
  const bool by_date = days_[static_cast<unsigned>(date.day())];
  const bool by_weekday = weekdays_[chrono::weekday(day).c_encoding()];
  return months_[static_cast<unsigned>(date.month())] &&
         (either_day_ ? by_date || by_weekday : by_date && by_weekday);
}

Schedule::Minute Schedule::Find(Minute start, int direction) const {
  // 29 February falls on each weekday at least once in 40 years.
  for (Minute time = start; chrono::abs(time - start) < chrono::years(41);) {
    const auto day = chrono::floor<chrono::days>(time);
    if (!HasDay(day)) {
      time = day + chrono::minutes(direction > 0 ? 24 * 60 : -1);
      continue;
    }
    const auto minute = static_cast<size_t>((time - day).count());
    if (hours_[minute / 60] && minutes_[minute % 60]) return time;
    time += chrono::minutes(direction);
  }
  throw davit::Invalid("that date never comes");
}

}  // namespace cronjob
