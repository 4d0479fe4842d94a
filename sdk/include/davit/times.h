// Durations as Go writes them, and times as Kubernetes does.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace davit {

using Duration = std::chrono::nanoseconds;
// Microseconds reach every year that RFC 3339 can write; nanoseconds would not.
using Time = std::chrono::sys_time<std::chrono::microseconds>;

Time Now();

namespace internal {

std::string_view TakeDigits(std::string_view& text);

bool TakeChar(std::string_view& text, char wanted);

// In a CRD, the API server also takes the units d and w.
std::optional<Duration> ReadDuration(std::string_view text, bool with_days);

// Up to the seconds.
std::string FormatDateAndClock(Time time);

}  // namespace internal

// "1h30m", "1.5s", "-500ms" or "0". There are no days.
std::optional<Duration> ParseDuration(std::string_view text);

// "1h30m", "1.5s", "500ms" or "0s".
std::string FormatDuration(Duration duration);

// RFC 3339: "2030-01-31T23:59:59Z", also with a fraction or an offset.
std::optional<Time> ParseTime(std::string_view text);

// In whole seconds, as most fields are.
inline std::string FormatTime(Time time) { return internal::FormatDateAndClock(time) + "Z"; }

// With the six decimals that a Lease's times need.
std::string FormatMicroTime(Time time);

}  // namespace davit

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/times.h"
#endif
