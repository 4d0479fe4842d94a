#pragma once

#include "davit/internal/inline.h"
#include "davit/object.h"

namespace davit {

DAVIT_INLINE Field Field::operator[](std::string_view key) const {
  return Child(key, value()[key]);
}

DAVIT_INLINE Field Field::operator[](size_t index) const { return Child("*", value()[index]); }

DAVIT_INLINE Field Field::At(const Path& path) const {
  Field at = *this;
  for (const std::string& key : path.keys()) {
    const bool in_array = at.value().IsArray() || at.StepsThroughArray();
    at = at.Child(in_array ? "*" : key, at.value().At({std::string_view(key)}));
  }
  return at;
}

DAVIT_INLINE std::vector<Field> Field::items() const {
  std::vector<Field> fields;
  for (const Json& item : Container().items()) fields.push_back(Child("*", item));
  return fields;
}

[[gnu::noinline]] DAVIT_INLINE const Json& Field::json() const { return Lend(Whole()); }

[[gnu::noinline]] DAVIT_INLINE const Json::Members& Field::members() const {
  return Lend(Whole().members());
}

[[gnu::noinline]] DAVIT_INLINE const std::string& Field::AsString() const {
  return Lend(Whole().AsString());
}

DAVIT_INLINE int64_t Field::AsInt(int64_t fallback) const { return Whole().AsInt(fallback); }

DAVIT_INLINE double Field::AsDouble(double fallback) const { return Whole().AsDouble(fallback); }

DAVIT_INLINE bool Field::AsBool(bool fallback) const { return Whole().AsBool(fallback); }

DAVIT_INLINE bool Field::IsNull() const { return Whole().IsNull(); }

DAVIT_INLINE bool Field::operator==(const Json& other) const { return Whole() == other; }

[[gnu::noinline]] DAVIT_INLINE const Json& Field::raw() const { return Lend(value()); }

DAVIT_INLINE Field::Field(std::shared_ptr<const internal::Document> document)
    : document_(std::move(document)), tree_(&view().fields) {}

DAVIT_INLINE const Json& Field::value() const {
  return value_ != nullptr ? *value_ : document_->json();
}

DAVIT_INLINE const Json& Field::Whole() const {
  if (tree_ != nullptr && tree_->seen != Seen::kWhole) {
    throw Undeclared(TheWatch() + " declares only a part of " +
                     (tree_->path.keys().empty() ? "the object" : tree_->path.ToString()) +
                     ", so that cannot be read whole: add it to the watch's Fields");
  }
  return value();
}

[[gnu::noinline]] DAVIT_INLINE Field Field::Child(std::string_view key, const Json& part) const {
  Field child = *this;
  child.value_ = &part;
  if (tree_ == nullptr) return child;
  child.tree_ = tree_->Find(key);
  if (child.tree_ == nullptr ? tree_->seen != Seen::kWhole : child.tree_->seen == Seen::kNotAtAll) {
    throw Undeclared(TheWatch() + " does not declare the field " +
                     tree_->path.Child(std::string(key)).ToString() +
                     ": add it to the watch's Fields");
  }
  return child;
}

DAVIT_INLINE bool Field::StepsThroughArray() const {
  return tree_ != nullptr && tree_->Find("*") != nullptr;
}

DAVIT_INLINE const Json& Field::Container() const {
  return StepsThroughArray() ? value() : Whole();
}

DAVIT_INLINE Object::Object(Resource resource, Json whole)
    : Object(internal::WholeView(std::move(resource)), std::move(whole)) {}

DAVIT_INLINE Object::Object(std::shared_ptr<const internal::View> view, Json json)
    : Field(std::make_shared<internal::Document>(std::move(view), std::move(json))) {}

[[gnu::noinline]] DAVIT_INLINE const Resource& Object::resource() const {
  return Lend(view().resource);
}

DAVIT_INLINE Key Object::key() const { return Key::Of(value()); }

[[gnu::noinline]] DAVIT_INLINE const std::string& Object::name() const {
  return Lend(Meta("name").AsString());
}

[[gnu::noinline]] DAVIT_INLINE const std::string& Object::ns() const {
  return Lend(Meta("namespace").AsString());
}

[[gnu::noinline]] DAVIT_INLINE const std::string& Object::uid() const {
  return Lend(Meta("uid").AsString());
}

[[gnu::noinline]] DAVIT_INLINE const std::string& Object::resource_version() const {
  return Lend(Meta("resourceVersion").AsString());
}

DAVIT_INLINE int64_t Object::generation() const { return Meta("generation").AsInt(); }

DAVIT_INLINE bool Object::terminating() const { return !Meta("deletionTimestamp").IsNull(); }

[[gnu::noinline]] DAVIT_INLINE const std::string& Object::Label(std::string_view key) const {
  return Lend((*this)["metadata"]["labels"][key].Whole().AsString());
}

[[gnu::noinline]] DAVIT_INLINE const std::string& Object::Annotation(std::string_view key) const {
  return Lend((*this)["metadata"]["annotations"][key].Whole().AsString());
}

DAVIT_INLINE Json Object::Reference() const {
  const std::string& kind = value()["kind"].AsString();
  Json reference = {{"apiVersion", resource().api_version()},
                    {"kind", kind.empty() ? resource().kind : kind},
                    {"name", name()},
                    {"uid", uid()}};
  if (!ns().empty()) reference.Edit("namespace") = ns();
  return reference;
}

DAVIT_INLINE Object::Object(std::shared_ptr<const internal::View> view,
                            internal::Document::Unparsed text)
    : Field(std::make_shared<internal::Document>(std::move(view), std::move(text))) {}

DAVIT_INLINE Object::Object(const internal::KindInfo& kind, Json&& json)
    : Field(std::make_shared<internal::Document>(kind.ViewOf(json), std::move(json))) {}

DAVIT_INLINE std::string Object::Describe() const {
  return view().resource.plural + " " + key().ToString();
}

DAVIT_INLINE const Json& Object::Meta(std::string_view key) const {
  return value()["metadata"][key];
}

DAVIT_INLINE bool WouldChange(const Field& field, const Json& patch) {
  if (!patch.IsObject()) return field.json() != patch;
  if (!field.raw().IsObject() && !field.raw().IsNull()) return true;
  for (const auto& [key, value] : patch.members()) {
    if (WouldChange(field[key], value)) return true;
  }
  return false;
}

}  // namespace davit
