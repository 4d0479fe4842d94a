#include "host/base/duration.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <limits>
#include <optional>
#include <ranges>

namespace davit::base {
namespace {

constexpr std::uint64_t kMicrosecond = 1000;
constexpr std::uint64_t kMillisecond = 1000 * kMicrosecond;
constexpr std::uint64_t kSecond = 1000 * kMillisecond;
constexpr std::uint64_t kMinute = 60 * kSecond;
constexpr std::uint64_t kHour = 60 * kMinute;
constexpr std::string_view kDigits = "0123456789";

struct Unit {
  std::string_view name;
  std::uint64_t nanoseconds;
};
constexpr std::array<Unit, 8> kUnits = {{{"ns", 1},
                                         {"us", kMicrosecond},
                                         {"\u00b5s", kMicrosecond},
                                         {"\u03bcs", kMicrosecond},
                                         {"ms", kMillisecond},
                                         {"s", kSecond},
                                         {"m", kMinute},
                                         {"h", kHour}}};

std::string_view TakeFront(std::string_view& text, size_t length) {
  const std::string_view front = text.substr(0, length);
  text.remove_prefix(front.size());
  return front;
}

// Nothing if it does not fit.
std::optional<std::uint64_t> Scale(std::string_view whole, std::string_view fraction,
                                   std::uint64_t unit) {
  std::uint64_t value = 0;
  if (!whole.empty() &&
      std::from_chars(whole.data(), whole.data() + whole.size(), value).ec != std::errc()) {
    return std::nullopt;
  }
  std::uint64_t part = 0;
  for (const char digit : std::views::reverse(fraction)) part = (part + (digit - '0') * unit) / 10;
  if (__builtin_mul_overflow(value, unit, &value) || __builtin_add_overflow(value, part, &value)) {
    return std::nullopt;
  }
  return value;
}

// `unit` is a power of ten.
std::string Decimal(std::uint64_t value, std::uint64_t unit, std::string_view name) {
  std::string fraction = std::to_string(unit + value % unit);
  fraction.front() = '.';
  fraction.erase(fraction.find_last_not_of('0') + 1);
  return fmt::format("{}{}{}", value / unit, fraction == "." ? "" : fraction, name);
}

}  // namespace

Result<Duration> ParseDuration(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (text == "0") return Duration::zero();
  const std::uint64_t limit =
      std::uint64_t{std::numeric_limits<Duration::rep>::max()} + (negative ? 1 : 0);
  std::uint64_t total = 0;
  do {
    const std::string_view whole = TakeFront(text, text.find_first_not_of(kDigits));
    std::string_view fraction;
    if (text.starts_with('.')) {
      text.remove_prefix(1);
      fraction = TakeFront(text, text.find_first_not_of(kDigits));
    }
    if (whole.empty() && fraction.empty()) return Invalid("it must be a number and a unit");
    const std::string_view name = TakeFront(text, text.find_first_of(".0123456789"));
    if (name.empty()) return Invalid("a number needs a unit");
    const auto* const unit = std::ranges::find(kUnits, name, &Unit::name);
    if (unit == kUnits.end()) return Invalid("the units are ns, us, ms, s, m and h, with no space");
    const auto term = Scale(whole, fraction, unit->nanoseconds);
    if (!term || *term > limit - total) return Invalid("it is longer than 292 years");
    total += *term;
  } while (!text.empty());
  return Duration(static_cast<Duration::rep>(negative ? 0 - total : total));
}

std::string FormatDuration(Duration duration) {
  const bool negative = duration < Duration::zero();
  auto rest = static_cast<std::uint64_t>(duration.count());
  if (negative) rest = 0 - rest;
  if (rest == 0) return "0s";
  std::string text = negative ? "-" : "";
  if (rest < kMicrosecond) return text + Decimal(rest, 1, "ns");
  if (rest < kMillisecond) return text + Decimal(rest, kMicrosecond, "us");
  if (rest < kSecond) return text + Decimal(rest, kMillisecond, "ms");
  if (rest >= kHour) text += fmt::format("{}h", rest / kHour);
  if (rest % kHour >= kMinute) text += fmt::format("{}m", rest % kHour / kMinute);
  if (rest % kMinute != 0) text += Decimal(rest % kMinute, kSecond, "s");
  return text;
}

}  // namespace davit::base
