#include "host/schema/schema.h"

#include <algorithm>
#include <map>

namespace davit::schema {

const Property* Schema::Find(std::string_view property) const {
  const auto found = std::ranges::find(properties, property, &Property::name);
  return found == properties.end() ? nullptr : &*found;
}

bool Schema::IsCondition() const {
  static const std::map<std::string, Type> kStandard = {{"type", Type::kString},
                                                        {"status", Type::kString},
                                                        {"reason", Type::kString},
                                                        {"message", Type::kString},
                                                        {"lastTransitionTime", Type::kTime},
                                                        {"observedGeneration", Type::kInteger}};
  return properties.size() == kStandard.size() &&
         std::ranges::all_of(properties, [](const Property& property) {
           const auto standard = kStandard.find(property.name);
           const Type given = property.schema->type;
           return standard != kStandard.end() &&
                  standard->second == (given == Type::kEnum ? Type::kString : given);
         });
}

}  // namespace davit::schema
