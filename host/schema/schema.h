// The shape of a kind's objects, whether it is built in or comes from a CRD.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "host/kube/resource.h"

namespace davit::schema {

enum class Type {
  kAny,
  kBoolean,
  kBytes,
  kDuration,
  kInteger,
  kIntOrString,
  kMicroTime,
  kNumber,
  kQuantity,
  kString,
  kTime,
  kEnum,
  kList,
  kMap,
  kObject,
};

struct Schema;
using SchemaPtr = std::shared_ptr<const Schema>;

struct Property {
  std::string name;
  SchemaPtr schema;
  std::string description;
  bool nullable = false;
};

struct Schema {
  Type type = Type::kAny;
  std::string name;                  // Of a built-in object or enum, such as "PodSpec".
  std::vector<std::string> values;   // Of an enum.
  SchemaPtr element;                 // Of a list or a map.
  std::vector<Property> properties;  // Of an object.
  bool keeps_unknown = false;        // The object may have any other property too.

  // Null if there is none.
  const Property* Find(std::string_view property) const;
  // Whether it is an object like metav1.Condition.
  bool IsCondition() const;
};

inline SchemaPtr Share(Schema schema) { return std::make_shared<const Schema>(std::move(schema)); }

struct Kind {
  kube::GroupVersionResource resource;
  std::string kind;
  bool namespaced = true;
  std::string description;
  SchemaPtr schema;  // An object with metadata, and without apiVersion and kind.

  // As --kind takes it: "v1/Pod" or "apps/v1/Deployment".
  std::string FullName() const { return resource.ApiVersion() + "/" + kind; }
};

}  // namespace davit::schema
