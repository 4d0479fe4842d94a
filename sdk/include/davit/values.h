// The types of fields that JSON alone does not tell apart.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "davit/error.h"
#include "davit/json.h"
#include "davit/optional.h"
#include "davit/times.h"

namespace davit {

// A number or a string, such as a port's number or name, or 3 or "25%".
class IntOrString {
 public:
  IntOrString() = default;
  IntOrString(int number) : json_(number) {}
  IntOrString(int64_t number) : json_(number) {}
  IntOrString(const char* text) : json_(text) {}
  IntOrString(std::string text);

  [[nodiscard]] bool IsInt() const { return json_.IsInt(); }
  // 0 for a string, and "" for a number.
  [[nodiscard]] int64_t AsInt() const { return json_.AsInt(); }
  [[nodiscard]] const std::string& AsString() const { return json_.AsString(); }

  // The number, or that percentage of `total`. Throws Invalid for any other string.
  [[nodiscard]] int64_t Scaled(int64_t total, bool round_up) const;

  [[nodiscard]] const Json& json() const { return json_; }
  bool operator==(const IntOrString&) const = default;

 private:
  Json json_ = 0;
};

// Any bytes, such as a value in a Secret. In JSON they are base64.
struct Bytes {
  Bytes() = default;
  Bytes(const char* bytes) : value(bytes) {}
  Bytes(std::string bytes);

  bool operator==(const Bytes&) const = default;

  std::string value;
};

// A time that is always written with six decimals, such as a Lease's renewTime.
struct MicroTime : Time {
  MicroTime(Time time = {}) : Time(time) {}
};

// An entry of status.conditions, as metav1.Condition defines it.
struct StatusCondition {
  Optional<std::string> type{};
  Optional<std::string> status{};  // "True", "False" or "Unknown".
  Optional<std::string> reason{};
  Optional<std::string> message{};
  Optional<Time> last_transition_time{};
  Optional<int64_t> observed_generation{};
  Json unknown_fields{};

  bool operator==(const StatusCondition&) const = default;
  static void VisitFields(auto& self, auto& visit) {
    visit("type", self.type);
    visit("status", self.status);
    visit("reason", self.reason);
    visit("message", self.message);
    visit("lastTransitionTime", self.last_transition_time);
    visit("observedGeneration", self.observed_generation);
  }
};

}  // namespace davit

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/values.h"
#endif
