#include "host/protobuf/coverage.h"

#include <algorithm>
#include <set>
#include <span>

namespace davit::protobuf {
namespace {

const Field* FindField(const Message& message, std::string_view name) {
  for (const Field& field : message.fields) {
    if (field.name.empty() && field.message != nullptr) {
      if (const Field* const inlined = FindField(*field.message, name)) return inlined;
    } else if (field.name == name) {
      return &field;
    }
  }
  return nullptr;
}

// The last field on a path that is not empty, or null. A path may go on inside free-form JSON.
const Field* Follow(const Message& message, std::span<const std::string> path) {
  const Field* const field = FindField(message, path.front());
  if (field == nullptr || field->type == Type::kUnknown) return nullptr;
  path = path.subspan(1);
  if (!path.empty() && (field->holder == Holder::kList || field->holder == Holder::kMap)) {
    if ((path.front() == cache::kEachElement) != (field->holder == Holder::kList)) return nullptr;
    path = path.subspan(1);
  }
  if (path.empty() || field->type >= Type::kRawJson) return field;
  return field->type == Type::kMessage ? Follow(*field->message, path) : nullptr;
}

bool ReachesOmittedZero(const Field& field, std::set<const Message*>& visited) {
  if (field.omit_zero) return true;
  if (field.message == nullptr || !visited.insert(field.message).second) return false;
  return std::ranges::any_of(field.message->fields, [&](const Field& inner) {
    return ReachesOmittedZero(inner, visited);
  });
}

}  // namespace

std::optional<cache::FieldPath> FindUnknownPath(const Message& kind,
                                                const cache::FieldSet& fields) {
  for (const cache::FieldPath& path : fields.paths()) {
    // These two are in no message, and in no cached object either.
    if (path.empty() || path[0] == "apiVersion" || path[0] == "kind") continue;
    if (Follow(kind, path) == nullptr) return path;
  }
  return std::nullopt;
}

bool DependsOnVersion(const Message& kind, const cache::FieldSet& fields) {
  if (kind.name == "core/v1.ComponentStatus") return true;  // It is not stored, so it has no time.
  std::set<const Message*> visited;
  if (fields.IsWhole()) {
    return std::ranges::any_of(kind.fields, [&](const Field& field) {
      return field.name != "metadata" && ReachesOmittedZero(field, visited);
    });
  }
  return std::ranges::any_of(fields.paths(), [&](const cache::FieldPath& path) {
    const Field* const field = path[0] == "metadata" ? nullptr : Follow(kind, path);
    return field != nullptr && ReachesOmittedZero(*field, visited);
  });
}

}  // namespace davit::protobuf
