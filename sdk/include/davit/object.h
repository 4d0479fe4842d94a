#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "davit/error.h"
#include "davit/internal/document.h"
#include "davit/internal/lent_documents.h"
#include "davit/internal/view.h"
#include "davit/json.h"
#include "davit/path.h"
#include "davit/resource.h"

namespace davit {

class Object;

// A field of an object. It reads like Json, with one difference: a field that the object's watch
// did not declare throws Undeclared with the field's name, since the cache cannot tell if it is
// set.
//
// Ownership: shares the object, which never changes. Copies are cheap. A reference that is
//            read from a temporary lasts to the end of the caller's block.
// Threading: any thread.
class Field {
 public:
  Field operator[](std::string_view key) const { return Child(key, value()[key]); }
  Field operator[](size_t index) const { return Child("*", value()[index]); }

  [[nodiscard]] Field At(const Path& path) const {
    Field at = *this;
    for (const std::string& key : path.keys()) {
      const bool in_array = at.value().IsArray() || at.StepsThroughArray();
      at = at.Child(in_array ? "*" : key, at.value().At({std::string_view(key)}));
    }
    return at;
  }

  // An array's items, of which the watch may have declared only some fields.
  [[nodiscard]] std::vector<Field> items() const {
    std::vector<Field> fields;
    for (const Json& item : Container().items()) fields.push_back(Child("*", item));
    return fields;
  }
  [[nodiscard]] size_t size() const { return Container().size(); }
  [[nodiscard]] bool empty() const { return size() == 0; }

  // These need the field to be declared whole.
  [[nodiscard]] [[gnu::noinline]] const Json& json() const { return Lend(Whole()); }
  [[nodiscard]] [[gnu::noinline]] const Json::Members& members() const {
    return Lend(Whole().members());
  }
  [[nodiscard]] [[gnu::noinline]] const std::string& AsString() const {
    return Lend(Whole().AsString());
  }
  [[nodiscard]] int64_t AsInt(int64_t fallback = 0) const { return Whole().AsInt(fallback); }
  [[nodiscard]] double AsDouble(double fallback = 0) const { return Whole().AsDouble(fallback); }
  [[nodiscard]] bool AsBool(bool fallback = false) const { return Whole().AsBool(fallback); }
  [[nodiscard]] bool IsNull() const { return Whole().IsNull(); }
  bool operator==(const Json& other) const { return Whole() == other; }

  // What the host gave, with no check.
  [[nodiscard]] [[gnu::noinline]] const Json& raw() const { return Lend(value()); }

 protected:
  explicit Field(std::shared_ptr<const internal::Document> document)
      : document_(std::move(document)), tree_(&view().fields) {}

  // For accessors that give a reference. They are not inlined, so that this sees their caller.
  template <typename Part>
  [[nodiscard]] [[gnu::always_inline]] const Part& Lend(const Part& part) const {
    internal::LentDocuments::Hold(document_, __builtin_return_address(0));
    return part;  // NOLINT(bugprone-return-const-ref-from-parameter): it is in the document.
  }
  [[nodiscard]] const Json& value() const {
    return value_ != nullptr ? *value_ : document_->json();
  }
  [[nodiscard]] const internal::View& view() const { return document_->view(); }

 private:
  friend class Object;
  friend const Json& Finalizers(const Object& object);
  using Seen = internal::FieldTree::Seen;

  [[nodiscard]] const Json& Whole() const {
    if (tree_ != nullptr && tree_->seen != Seen::kWhole) {
      throw Undeclared(TheWatch() + " declares only a part of " +
                       (tree_->path.keys().empty() ? "the object" : tree_->path.ToString()) +
                       ", so that cannot be read whole: add it to the watch's Fields");
    }
    return value();
  }

  [[nodiscard]] [[gnu::noinline]] Field Child(std::string_view key, const Json& part) const {
    Field child = *this;
    child.value_ = &part;
    if (tree_ == nullptr) return child;
    child.tree_ = tree_->Find(key);
    if (child.tree_ == nullptr ? tree_->seen != Seen::kWhole
                               : child.tree_->seen == Seen::kNotAtAll) {
      throw Undeclared(TheWatch() + " does not declare the field " +
                       tree_->path.Child(std::string(key)).ToString() +
                       ": add it to the watch's Fields");
    }
    return child;
  }
  [[nodiscard]] bool StepsThroughArray() const {
    return tree_ != nullptr && tree_->Find("*") != nullptr;
  }
  [[nodiscard]] const Json& Container() const { return StepsThroughArray() ? value() : Whole(); }
  [[nodiscard]] std::string TheWatch() const { return "the watch on " + view().resource.plural; }

  std::shared_ptr<const internal::Document> document_;
  const Json* value_ = nullptr;      // Null for the whole object.
  const internal::FieldTree* tree_;  // Null below a field that is declared whole.
};

// A Kubernetes object: from a cache, cut to its watch's fields, or whole from the API server.
class Object : public Field {
 public:
  Object(Resource resource, Json whole)
      : Object(internal::WholeView(std::move(resource)), std::move(whole)) {}
  Object(std::shared_ptr<const internal::View> view, Json json)
      : Field(std::make_shared<internal::Document>(std::move(view), std::move(json))) {}

  // Every watch has these.
  [[nodiscard]] [[gnu::noinline]] const Resource& resource() const { return Lend(view().resource); }
  [[nodiscard]] Key key() const { return Key::Of(value()); }
  [[nodiscard]] [[gnu::noinline]] const std::string& name() const {
    return Lend(Meta("name").AsString());
  }
  [[nodiscard]] [[gnu::noinline]] const std::string& ns() const {
    return Lend(Meta("namespace").AsString());
  }
  [[nodiscard]] [[gnu::noinline]] const std::string& uid() const {
    return Lend(Meta("uid").AsString());
  }
  [[nodiscard]] [[gnu::noinline]] const std::string& resource_version() const {
    return Lend(Meta("resourceVersion").AsString());
  }
  [[nodiscard]] int64_t generation() const { return Meta("generation").AsInt(); }
  // Deleted, and held back by a finalizer or a grace period.
  [[nodiscard]] bool terminating() const { return !Meta("deletionTimestamp").IsNull(); }

  // "" if absent.
  [[nodiscard]] [[gnu::noinline]] const std::string& Label(std::string_view key) const {
    return Lend((*this)["metadata"]["labels"][key].Whole().AsString());
  }
  [[nodiscard]] [[gnu::noinline]] const std::string& Annotation(std::string_view key) const {
    return Lend((*this)["metadata"]["annotations"][key].Whole().AsString());
  }

  // apiVersion, kind, namespace, name and uid.
  [[nodiscard]] Json Reference() const {
    const std::string& kind = value()["kind"].AsString();
    Json reference = {{"apiVersion", resource().api_version()},
                      {"kind", kind.empty() ? resource().kind : kind},
                      {"name", name()},
                      {"uid", uid()}};
    if (!ns().empty()) reference.Edit("namespace") = ns();
    return reference;
  }

 private:
  friend class Client;

  Object(std::shared_ptr<const internal::View> view, internal::Document::Unparsed text)
      : Field(std::make_shared<internal::Document>(std::move(view), std::move(text))) {}

  [[nodiscard]] const Json& Meta(std::string_view key) const { return value()["metadata"][key]; }
};

// Whether a merge patch would change `field`. Use it to skip writes that do nothing. An empty
// object counts as equal to an absent one. It says nothing of an apply: use Children for that.
inline bool WouldChange(const Field& field, const Json& patch) {
  if (!patch.IsObject()) return field.json() != patch;
  if (!field.raw().IsObject() && !field.raw().IsNull()) return true;
  for (const auto& [key, value] : patch.members()) {
    if (WouldChange(field[key], value)) return true;
  }
  return false;
}

}  // namespace davit
