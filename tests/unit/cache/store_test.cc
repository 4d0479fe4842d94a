#include "host/cache/store.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "tests/support/json_generator.h"

namespace davit::cache {
namespace {

using Model = std::map<std::string, ObjectPtr>;

std::vector<ObjectPtr> Within(const Model& model, const std::string& name_space) {
  std::vector<ObjectPtr> objects;
  for (const auto& [key, object] : model) {
    if (name_space.empty() || SplitKey(key).name_space == name_space) objects.push_back(object);
  }
  return objects;
}

RC_GTEST_PROP(StorePropertyTest, ListsInOrderHoweverManyKeysCameSinceTheLastList, ()) {
  Store store;
  Model model;
  size_t number = test::AnyBelow(1000);
  const auto next_key = [&] {
    number = (number * 21 + 7) % 1000;
    return MakeKey(number % 3 == 0 ? "a" : "a-long-namespace", std::to_string(number));
  };
  for (int round = 0; round < 4; ++round) {
    for (int puts = test::AnyBelow(300); puts > 0; --puts) {
      const auto object = std::make_shared<const Object>(ObjectMeta{next_key()}, Packed{"{}"});
      RC_ASSERT(store.Put(object) == std::exchange(model[std::string(object->key())], object));
    }
    if (!model.empty() && test::AnyBelow(2) == 0) {
      const auto gone = model.extract(std::next(model.begin(), test::AnyBelow(model.size())));
      RC_ASSERT(store.Erase(gone.key()) == gone.mapped());
    }
    const std::string name_space = test::AnyOf({"", "a", "a-long-namespace"});
    RC_ASSERT(store.List(name_space) == Within(model, name_space));
    RC_ASSERT(store.size() == model.size());
  }
}

}  // namespace
}  // namespace davit::cache
