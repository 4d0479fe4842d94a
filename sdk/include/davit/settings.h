// A plugin's settings: a struct whose schema, defaults and binding are declared once.
//
//   struct Settings {
//     std::string image;
//     int replicas = 1;  // What a member starts with is its default.
//
//     void Declare(davit::Schema& schema) {
//       schema.Add("image", image, "The image to run.").Required();
//       schema.Add("replicas", replicas, "How many to run.").Minimum(0);
//     }
//   };
//
// A member is a string, bool, number, std::chrono duration or a struct with its own Declare; or a
// std::optional, std::vector or string-keyed std::map of those.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "davit/error.h"
#include "davit/json.h"
#include "davit/path.h"
#include "davit/times.h"

namespace davit {

// Thrown by a plugin's constructor or Start for a setting that the schema cannot refuse. The host
// reports it with the setting's place in the config file.
class InvalidSetting : public Error {
 public:
  InvalidSetting(Path path, const std::string& problem);

  [[nodiscard]] const Path& path() const { return path_; }

 private:
  Path path_;
};

// Constraints on one setting, which the host checks. Valid within Declare.
class Setting {
 public:
  Setting(Json& parent, std::string name);

  Setting& Required();
  Setting& Minimum(Json number);
  Setting& Maximum(Json number);
  Setting& MinLength(size_t length);
  Setting& MaxLength(size_t length);
  Setting& Pattern(const std::string& regex);
  Setting& OneOf(std::initializer_list<Json> values);

 private:
  Setting& Set(const char* keyword, Json value);

  Json& parent_;
  std::string name_;
};

// Collects a struct's JSON Schema and, in the same pass, fills its members from the config.
class Schema {
 public:
  explicit Schema(Json config = {}, Path path = {});

  template <typename T>
  Setting Add(const std::string& name, T& member, const std::string& description) {
    Json property = Describe(member);
    if (Json value = ToJson(member); !value.IsNull()) property.Edit("default") = std::move(value);
    property.Edit("description") = description;
    json_.Edit("properties").Edit(name) = std::move(property);
    if (!config_[name].IsNull()) Read(config_[name], path_.Child(name), member);
    return {json_, name};
  }

  [[nodiscard]] const Json& json() const { return json_; }

 private:
  template <typename T>
  static constexpr bool kIsStruct = requires(T value, Schema schema) { value.Declare(schema); };
  template <typename T>
  static constexpr bool kIsDuration = requires { typename T::period; };
  template <typename T>
  static constexpr bool kIsOptional = requires(T value) { value.has_value(); };
  template <typename T>
  static constexpr bool kIsMap = requires { typename T::mapped_type; };

  template <typename T>
  static Json Describe(T value) {
    if constexpr (std::is_same_v<T, std::string>) {
      return {{"type", "string"}};
    } else if constexpr (std::is_same_v<T, bool>) {
      return {{"type", "boolean"}};
    } else if constexpr (std::is_arithmetic_v<T>) {
      return {{"type", std::is_integral_v<T> ? "integer" : "number"}};
    } else if constexpr (kIsDuration<T>) {
      return {{"type", "string"}, {"format", "duration"}};
    } else if constexpr (kIsStruct<T>) {
      Schema nested;
      value.Declare(nested);
      return nested.json_;
    } else if constexpr (kIsOptional<T>) {
      return Describe(value.value_or(typename T::value_type()));
    } else if constexpr (kIsMap<T>) {
      return {{"type", "object"}, {"additionalProperties", Describe(typename T::mapped_type())}};
    } else {
      return {{"type", "array"}, {"items", Describe(typename T::value_type())}};
    }
  }

  // Null where a schema states no default. A struct's defaults are with its members.
  template <typename T>
  static Json ToJson(const T& value) {
    if constexpr (std::is_same_v<T, std::string> || std::is_arithmetic_v<T>) {
      return value;
    } else if constexpr (kIsDuration<T>) {
      return FormatDuration(std::chrono::duration_cast<Duration>(value));
    } else if constexpr (kIsStruct<T>) {
      return {};
    } else if constexpr (kIsOptional<T>) {
      return value ? ToJson(*value) : Json();
    } else {
      return ContainerToJson(value);
    }
  }

  template <typename T>
  static Json ContainerToJson(const T& container) {
    Json json;
    for (const auto& item : container) {
      if constexpr (kIsMap<T>) {
        if ((json.Edit(item.first) = ToJson(item.second)).IsNull()) return {};
      } else {
        if (json.Append(ToJson<typename T::value_type>(item)).items().back().IsNull()) return {};
      }
    }
    return json;
  }

  template <typename T>
  static void Read(const Json& json, const Path& path, T& value) {
    if constexpr (std::is_same_v<T, std::string> || std::is_arithmetic_v<T> || kIsDuration<T>) {
      value = ReadScalar<T>(json, path);
    } else if constexpr (kIsStruct<T>) {
      Expect(json.IsObject(), path, "must be a mapping");
      Schema nested(json, path);
      value.Declare(nested);
    } else if constexpr (kIsOptional<T>) {
      Read(json, path, value ? *value : value.emplace());
    } else if constexpr (kIsMap<T>) {
      Expect(json.IsObject(), path, "must be a mapping");
      value.clear();
      for (const auto& [key, item] : json.members()) Read(item, path.Child(key), value[key]);
    } else {
      Expect(json.IsArray(), path, "must be a list");
      value.clear();
      for (const Json& item : json.items()) {
        typename T::value_type read{};
        Read(item, path.Child(std::to_string(value.size())), read);
        value.push_back(std::move(read));
      }
    }
  }

  template <typename T>
  static T ReadScalar(const Json& json, const Path& path) {
    if constexpr (std::is_same_v<T, std::string>) {
      Expect(json.IsString(), path, "must be a string");
      return json.AsString();
    } else if constexpr (std::is_same_v<T, bool>) {
      Expect(json.IsBool(), path, "must be true or false");
      return json.AsBool();
    } else if constexpr (std::is_integral_v<T>) {
      Expect(json.IsNumber(), path, "must be an integer");
      Expect(json.IsInt() && std::in_range<T>(json.AsInt()), path, "is out of range");
      return static_cast<T>(json.AsInt());
    } else if constexpr (std::is_floating_point_v<T>) {
      Expect(json.IsNumber(), path, "must be a number");
      return static_cast<T>(json.AsDouble());
    } else {
      const std::optional<Duration> duration = ParseDuration(json.AsString());
      if (!duration) throw InvalidSetting(path, "must be a duration such as 1m30s or 500ms");
      const T value = std::chrono::duration_cast<T>(*duration);
      Expect(std::is_floating_point_v<typename T::rep> || value == *duration, path,
             "is finer than this setting can hold");
      return value;
    }
  }

  static void Expect(bool holds, const Path& path, const char* problem);

  Json config_;
  Path path_;
  Json json_ = {{"type", "object"}};
};

}  // namespace davit

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/settings.h"
#endif
