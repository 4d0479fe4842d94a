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
#include "davit/internal/kind.h"
#include "davit/internal/lent_documents.h"
#include "davit/internal/view.h"
#include "davit/json.h"
#include "davit/path.h"
#include "davit/resource.h"
#include "davit/types.h"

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
  Field operator[](std::string_view key) const;
  Field operator[](size_t index) const;

  [[nodiscard]] Field At(const Path& path) const;

  // An array's items, of which the watch may have declared only some fields.
  [[nodiscard]] std::vector<Field> items() const;
  [[nodiscard]] size_t size() const { return Container().size(); }
  [[nodiscard]] bool empty() const { return size() == 0; }

  // These need the field to be declared whole.
  [[nodiscard]] const Json& json() const;
  [[nodiscard]] const Json::Members& members() const;
  [[nodiscard]] const std::string& AsString() const;
  [[nodiscard]] int64_t AsInt(int64_t fallback = 0) const;
  [[nodiscard]] double AsDouble(double fallback = 0) const;
  [[nodiscard]] bool AsBool(bool fallback = false) const;
  [[nodiscard]] bool IsNull() const;
  bool operator==(const Json& other) const;

  // What the host gave, with no check.
  [[nodiscard]] const Json& raw() const;

 protected:
  explicit Field(std::shared_ptr<const internal::Document> document);

  // For accessors that give a reference. They are not inlined, so that this sees their caller.
  template <typename Part>
  [[nodiscard]] [[gnu::always_inline]] const Part& Lend(const Part& part) const {
    internal::LentDocuments::Hold(document_, __builtin_return_address(0));
    return part;  // NOLINT(bugprone-return-const-ref-from-parameter): it is in the document.
  }
  [[nodiscard]] const Json& value() const;
  [[nodiscard]] const internal::View& view() const { return document_->view(); }

 private:
  friend class Client;
  friend class Object;
  friend const Json& Finalizers(const Object& object);
  using Seen = internal::FieldTree::Seen;

  [[nodiscard]] const Json& Whole() const;

  [[nodiscard]] Field Child(std::string_view key, const Json& part) const;
  [[nodiscard]] bool StepsThroughArray() const;
  [[nodiscard]] const Json& Container() const;
  [[nodiscard]] std::string TheWatch() const { return "the watch on " + view().resource.plural; }

  std::shared_ptr<const internal::Document> document_;
  const Json* value_ = nullptr;      // Null for the whole object.
  const internal::FieldTree* tree_;  // Null below a field that is declared whole.
};

// A Kubernetes object: from a cache, cut to its watch's fields, or whole from the API server.
class Object : public Field {
 public:
  Object(Resource resource, Json whole);
  Object(std::shared_ptr<const internal::View> view, Json json);
  template <GeneratedKind T>
  Object(const T& object) : Object(internal::KindInfo::Of<T>(), ToJson(object)) {}

  // As a generated type, all of whose fields its watch must declare. Throws Invalid, with the
  // field's path, if a value is of another type.
  template <GeneratedKind T>
  [[nodiscard]] T As() const {
    internal::KindInfo::Of<T>().RequireIn(view());
    return Decode<T>();
  }

  // Every watch has these.
  [[nodiscard]] const Resource& resource() const;
  [[nodiscard]] Key key() const;
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] const std::string& ns() const;
  [[nodiscard]] const std::string& uid() const;
  [[nodiscard]] const std::string& resource_version() const;
  [[nodiscard]] int64_t generation() const;
  // Deleted, and held back by a finalizer or a grace period.
  [[nodiscard]] bool terminating() const;

  // "" if absent.
  [[nodiscard]] const std::string& Label(std::string_view key) const;
  [[nodiscard]] const std::string& Annotation(std::string_view key) const;

  // apiVersion, kind, namespace, name and uid.
  [[nodiscard]] Json Reference() const;

 private:
  friend class Client;

  Object(std::shared_ptr<const internal::View> view, internal::Document::Unparsed text);

  Object(const internal::KindInfo& kind, Json&& json);

  template <GeneratedKind T>
  [[nodiscard]] T Decode() const {
    T typed;
    const std::string name = Describe();
    internal::DecodeValue(value(), {.key = name}, typed);
    return typed;
  }

  [[nodiscard]] std::string Describe() const;
  [[nodiscard]] const Json& Meta(std::string_view key) const;
};

// Whether a merge patch would change `field`. Use it to skip writes that do nothing. An empty
// object counts as equal to an absent one. It says nothing of an apply: use Children for that.
bool WouldChange(const Field& field, const Json& patch);

}  // namespace davit

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/object.h"
#endif
