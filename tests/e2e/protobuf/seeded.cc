#include "tests/e2e/protobuf/seeded.h"

namespace davit::test {

using schema::Type;

Json Seeded::Value(const schema::Schema& schema, int percent) {
  Json value = Json::Object();
  switch (schema.type) {
    case Type::kAny:
      return value.Set("a", Json::Array({1, "b"}));
    case Type::kBoolean:
      return OneOf({true, false});
    case Type::kBytes:
      return OneOf({"", "AA==", "/+8=", "YWJj"});
    case Type::kDuration:
      return "1m0s";
    case Type::kInteger:
      return OneOf({0, 1, -1, 300, 2'000'000'000});
    case Type::kIntOrString:
      return OneOf({0, -7, "", "25%"});
    case Type::kMicroTime:
      return "2031-02-03T04:05:06.000780Z";
    case Type::kNumber:
      return OneOf({0, 1.5, -3});
    case Type::kQuantity:
      return OneOf({"0", "100m", "2Gi"});
    case Type::kString:
      return OneOf({"", "a", "b", "<é&\">\\\n\t\x01\x7f\u2028\U0001F600"});
    case Type::kTime:
      return OneOf({"1970-01-01T00:00:00Z", "1969-07-20T20:17:40Z", "2031-02-03T04:05:06Z"});
    case Type::kEnum:
      return schema.values[Below(schema.values.size())];
    case Type::kList:
      value = Json::Array();
      for (size_t left = 1 + Below(2); left > 0; --left)
        value.Append(Value(*schema.element, percent));
      return value;
    case Type::kMap:
      for (const char* key : {"a", "b.c/<"}) value.Edit(key) = Value(*schema.element, percent);
      return value;
    case Type::kObject:
      break;
  }
  for (const schema::Property& property : schema.properties) {
    // Unless a taint has its time, the server gives it that of each read.
    const bool needed = property.name == "timeAdded";
    if (needed || static_cast<int>(Below(100)) < percent)
      value.Edit(property.name) = Value(*property.schema, percent);
  }
  return value;
}

cache::FieldSet Seeded::Fields(const schema::Schema& schema) {
  cache::FieldSet fields;
  for (size_t left = 1 + Below(6); left > 0; --left) {
    cache::FieldPath path;
    for (const schema::Schema* at = &schema; at != nullptr && (path.empty() || Below(5) != 0);) {
      if (at->properties.empty()) {
        if (at->element || at->type == Type::kAny)
          path.emplace_back(at->type == Type::kList ? "*" : "a");
        at = at->element.get();
      } else {
        const schema::Property& property = at->properties[Below(at->properties.size())];
        path.push_back(property.name);
        at = property.schema.get();
      }
    }
    fields.Add(path);
  }
  return fields;
}

}  // namespace davit::test
