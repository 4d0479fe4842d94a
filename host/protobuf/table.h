// The protobuf form of built-in kinds, from a table in the format of host/schema/kubernetes.txt.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "host/base/mutex.h"
#include "host/kube/resource.h"

namespace davit::protobuf {

enum class Type {
  kUnknown,
  kBool,
  kInteger,
  kDouble,
  kString,
  kBytes,
  kMessage,
  // Messages with a JSON form of their own.
  kTime,
  kMicroTime,
  kQuantity,
  kIntOrString,
  kRawJson,
  kStrings,
  kSchemaOrBool,
  kSchemaOrSchemas,
  kSchemaOrStrings,
};

// How the Go struct holds the type.
enum class Holder { kValue, kPointer, kList, kMap };

struct Message;

struct Field {
  std::uint32_t number = 0;
  std::string_view name;  // In JSON. Empty if its members go into the parent.
  Holder holder = Holder::kValue;
  Type type = Type::kUnknown;
  const Message* message = nullptr;  // For kMessage, and for the schema of kSchemaOr...
  bool omit_empty = false;
  bool omit_zero = false;
  std::string_view
      constant_members;  // JSON that begins each of its objects, and is not on the wire.
};

struct Message {
  std::optional<size_t> PositionOf(std::uint32_t number) const {
    if (number >= positions.size() || positions[number] == 0) return std::nullopt;
    return positions[number] - 1;
  }

  std::string_view name;
  std::vector<Field> fields;             // In the order of the server's JSON.
  std::vector<std::uint16_t> positions;  // By number, counted from 1.
};

// Reads only the types that are asked for. Thread-safe.
class Table {
 public:
  // `text` must outlive it.
  explicit Table(std::string_view text) : text_(text) {}

  // Null unless the resource is built in.
  const Message* Find(const kube::GroupVersionResource& resource) const;
  // metav1.Status, in which the server reports errors.
  static const Message& Status();

 private:
  const Message* Resolve(std::string_view name) const REQUIRES(mutex_);
  Field ReadField(std::string_view line) const REQUIRES(mutex_);

  const std::string_view text_;
  mutable base::Mutex mutex_;
  mutable std::map<std::string_view, Message> messages_ GUARDED_BY(mutex_);
};

}  // namespace davit::protobuf
