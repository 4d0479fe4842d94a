#pragma once

#include "davit/internal/inline.h"
#include "davit/settings.h"

namespace davit {

DAVIT_INLINE InvalidSetting::InvalidSetting(Path path, const std::string& problem)
    : Error(problem, DAVIT_INVALID), path_(std::move(path)) {}

DAVIT_INLINE Setting::Setting(Json& parent, std::string name)
    : parent_(parent), name_(std::move(name)) {}

DAVIT_INLINE Setting& Setting::Required() {
  parent_.Edit("required").Append(name_);
  parent_.Edit("properties").Edit(name_).Erase("default");
  return *this;
}

DAVIT_INLINE Setting& Setting::Minimum(Json number) { return Set("minimum", std::move(number)); }

DAVIT_INLINE Setting& Setting::Maximum(Json number) { return Set("maximum", std::move(number)); }

DAVIT_INLINE Setting& Setting::MinLength(size_t length) { return Set("minLength", length); }

DAVIT_INLINE Setting& Setting::MaxLength(size_t length) { return Set("maxLength", length); }

DAVIT_INLINE Setting& Setting::Pattern(const std::string& regex) { return Set("pattern", regex); }

DAVIT_INLINE Setting& Setting::OneOf(std::initializer_list<Json> values) {
  return Set("enum", Json::Array(values));
}

DAVIT_INLINE Setting& Setting::Set(const char* keyword, Json value) {
  parent_.Edit("properties").Edit(name_).Edit(keyword) = std::move(value);
  return *this;
}

DAVIT_INLINE Schema::Schema(Json config, Path path)
    : config_(std::move(config)), path_(std::move(path)) {}

DAVIT_INLINE void Schema::Expect(bool holds, const Path& path, const char* problem) {
  if (!holds) throw InvalidSetting(path, problem);
}

}  // namespace davit
