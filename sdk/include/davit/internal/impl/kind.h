#pragma once

#include "davit/internal/inline.h"
#include "davit/internal/kind.h"

namespace davit::internal {

DAVIT_INLINE const std::shared_ptr<const View>& KindInfo::ViewOf(const Json& object) const {
  return object.Has(DAVIT_PARTIAL_MARK) ? view_ : whole_view_;
}

DAVIT_INLINE void KindInfo::RequireIn(const View& source) const {
  const std::string type = "the type for " + resource().api_version() + " " + resource().plural;
  if (!IsSameType(source.resource, resource()) || source.resource.version != resource().version) {
    throw BadRequest(type + " cannot hold " + source.resource.api_version() + " " +
                     source.resource.plural);
  }
  for (const Path& path : fields_.value_or(std::vector<Path>(1))) {
    if (source.fields.SeenAt(path) == FieldTree::Seen::kWhole) continue;
    throw Undeclared(type + " has " + (path.keys().empty() ? "every field" : path.ToString()) +
                     ", which the watch does not declare");
  }
}

DAVIT_INLINE Json KindInfo::Difference(const Json& before, const Json& after) const {
  return Restrict(MergePatch(before, after), view_->fields);
}

DAVIT_INLINE Json KindInfo::Restrict(const Json& patch, const FieldTree& fields) {
  if (fields.seen == FieldTree::Seen::kWhole) return patch;
  const auto refuse = [](const Path& path) {
    throw Undeclared("a patch would replace " + path.ToString() +
                     ", which the type does not have whole: name all of it, or use Apply");
  };
  if (!patch.IsObject()) refuse(fields.path);
  Json restricted = Json::Object();
  for (const auto& [key, value] : patch.members()) {
    const FieldTree* child = fields.Find(key);
    if (child == nullptr) child = fields.Find("*");
    if (child != nullptr) {
      restricted.Edit(key) = Restrict(value, *child);
    } else if (!value.IsNull()) {
      refuse(fields.path.Child(key));
    }
  }
  return restricted;
}

DAVIT_INLINE KindInfo::KindInfo(const ConstResource& resource, const char* const* fields,
                                size_t count, bool whole)
    : whole_view_(WholeView(resource)), view_(whole_view_) {
  if (whole) return;
  View view{resource, IdentityFields()};
  fields_.emplace(fields, fields + count);
  for (const Path& path : *fields_) view.fields.Declare(path);
  view_ = std::make_shared<View>(std::move(view));
}

}  // namespace davit::internal
