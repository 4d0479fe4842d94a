#include "host/protobuf/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "host/base/text.h"

namespace davit::protobuf {
namespace {

// No kind refers to these.
constexpr std::string_view kStatusTable = R"(
type Status
 2 status string omitempty
 3 message string omitempty
 4 reason string omitempty
 5 details *StatusDetails omitempty
 6 code int32 omitempty
type StatusDetails
 4 causes []StatusCause omitempty
 5 retryAfterSeconds int32 omitempty
type StatusCause
 1 reason string omitempty
)";

constexpr auto kTypes = std::to_array<std::pair<std::string_view, Type>>({
    {"bool", Type::kBool},
    {"int32", Type::kInteger},
    {"int64", Type::kInteger},
    {"float64", Type::kDouble},
    {"string", Type::kString},
    {"[]byte", Type::kBytes},
    {"[]string", Type::kStrings},
    {"meta/v1.Time", Type::kTime},
    {"meta/v1.MicroTime", Type::kMicroTime},
    {"api/resource.Quantity", Type::kQuantity},
    {"util/intstr.IntOrString", Type::kIntOrString},
    {"meta/v1.FieldsV1", Type::kRawJson},
    {"pkg/runtime.RawExtension", Type::kRawJson},
    {"apiextensions/v1.JSON", Type::kRawJson},
    {"apiextensions/v1.JSONSchemaPropsOrBool", Type::kSchemaOrBool},
    {"apiextensions/v1.JSONSchemaPropsOrArray", Type::kSchemaOrSchemas},
    {"apiextensions/v1.JSONSchemaPropsOrStringArray", Type::kSchemaOrStrings},
});

std::string_view FirstLine(std::string_view text) { return text.substr(0, text.find('\n')); }

std::vector<std::string_view> Words(std::string_view line) {
  std::vector<std::string_view> words;
  for (const auto word : std::views::split(line, ' ')) {
    if (!word.empty()) words.emplace_back(word.begin(), word.end());
  }
  return words;
}

// Takes the holder's prefix off `type`.
Holder TakeHolder(std::string_view& type, bool wrapped) {
  const auto take = [&](std::string_view prefix) {
    const bool found = type.starts_with(prefix);
    if (found) type.remove_prefix(prefix.size());
    return found;
  };
  if (take("map[string]")) return Holder::kMap;
  if (take("*") || wrapped || type == "[]byte") return Holder::kPointer;
  return take("[]") ? Holder::kList : Holder::kValue;
}

}  // namespace

const Message* Table::Find(const kube::GroupVersionResource& resource) const {
  const std::string start = fmt::format("\nkind {} ", resource.ApiVersion());
  for (size_t at = text_.find(start); at != std::string_view::npos;
       at = text_.find(start, at + 1)) {
    const std::vector<std::string_view> words = Words(FirstLine(text_.substr(at + 1)));
    if (words.at(3) != resource.plural) continue;
    const base::MutexLock lock(mutex_);
    return Resolve(words.at(5));
  }
  return nullptr;
}

const Message& Table::Status() {
  static const auto* const table =
      new Table(kStatusTable);  // Detached threads may outlive statics.
  const base::MutexLock lock(table->mutex_);
  return *table->Resolve("Status");
}

const Message* Table::Resolve(std::string_view name) const {
  if (const auto known = messages_.find(name); known != messages_.end()) return &known->second;
  const std::string heading = fmt::format("\ntype {}\n", name);
  const size_t at = text_.find(heading);
  if (at == std::string_view::npos) return nullptr;
  Message& message = messages_[name];  // Before its fields, since it may hold itself.
  message.name = name;
  for (std::string_view rest = text_.substr(at + heading.size()); rest.starts_with(' ');) {
    const std::string_view line = FirstLine(rest);
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    Field field = ReadField(line);
    // The server fills these in as it converts a StatefulSet, but they have no number.
    if (name == "apps/v1.StatefulSetSpec" && field.name == "volumeClaimTemplates") {
      field.constant_members = R"("kind":"PersistentVolumeClaim","apiVersion":"v1")";
    }
    message.fields.push_back(field);
    message.positions.resize(std::max<size_t>(message.positions.size(), field.number + 1));
    message.positions[field.number] = static_cast<std::uint16_t>(message.fields.size());
  }
  return &message;
}

Field Table::ReadField(std::string_view line) const {
  const std::vector<std::string_view> words = Words(line);
  const auto has = [&](std::string_view option) { return std::ranges::count(words, option) != 0; };
  std::string_view type = words.at(2);
  Field field{.number = base::ParseNumber<std::uint16_t>(words.at(0)).value_or(0),
              .name = words.at(1) == "-" ? std::string_view() : words.at(1),
              .holder = TakeHolder(type, has("wrapped")),
              .omit_empty = has("omitempty"),
              .omit_zero = has("omitzero")};
  const auto* const special =
      std::ranges::find(kTypes, type, &std::pair<std::string_view, Type>::first);
  if (special == kTypes.end()) {
    field.message = Resolve(type);
    if (field.message != nullptr) field.type = Type::kMessage;
    return field;
  }
  field.type = special->second;
  if (field.type >= Type::kSchemaOrBool)
    field.message = Resolve("apiextensions/v1.JSONSchemaProps");
  return field;
}

}  // namespace davit::protobuf
