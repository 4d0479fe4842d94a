#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "davit/abi.h"
#include "davit/internal/view.h"
#include "davit/json.h"
#include "davit/path.h"
#include "davit/resource.h"

namespace davit::internal {

// What the SDK knows of a generated kind.
class KindInfo {
 public:
  template <GeneratedKind T>
  static const KindInfo& Of() {
    // Not destroyed at exit, when a plugin's threads may still be reading.
    static const KindInfo* const kInfo = [] {
      if constexpr (requires { T::kFields; }) {
        return new KindInfo(T::kResource, T::kFields.data(), T::kFields.size(), /*whole=*/false);
      } else {
        return new KindInfo(T::kResource, nullptr, 0, /*whole=*/true);
      }
    }();
    return *kInfo;
  }

  [[nodiscard]] const Resource& resource() const { return whole_view_->resource; }
  // Nothing if the type has the whole object.
  [[nodiscard]] const std::optional<std::vector<Path>>& fields() const { return fields_; }

  // Of an object from a cache, the plugin has seen only the type's fields.
  [[nodiscard]] const std::shared_ptr<const View>& ViewOf(const Json& object) const;

  // Throws unless the objects of `source` are of this kind, and have all of the type's fields.
  void RequireIn(const View& source) const;

  // The merge patch from `before` to `after`, which leaves alone each field that the type lacks.
  // Throws Undeclared if it would have to replace a list or a map that the type has only in part.
  [[nodiscard]] Json Difference(const Json& before, const Json& after) const;

 private:
  static Json Restrict(const Json& patch, const FieldTree& fields);

  KindInfo(const ConstResource& resource, const char* const* fields, size_t count, bool whole);

  std::optional<std::vector<Path>> fields_;
  std::shared_ptr<const View> whole_view_;
  std::shared_ptr<const View> view_;
};

}  // namespace davit::internal

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/kind.h"
#endif
