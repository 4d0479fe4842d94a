#pragma once

#include <string>
#include <vector>

#include "host/cache/field_path.h"
#include "host/cache/object.h"
#include "host/json/json_scanner.h"
#include "host/json/json_view.h"

namespace davit::cache {

// Cuts an object down to a set of fields while it is being parsed. Immutable.
//
// Kept values are copied byte for byte. A container on a kept path stays even if it ends up empty,
// and an array keeps its length: an element that the path cannot enter becomes null. apiVersion and
// kind are dropped, since they are the same throughout a cache.
class Projection {
 public:
  explicit Projection(FieldSet fields);

  const FieldSet& fields() const { return fields_; }
  // Applying it to an object of this shape changes nothing.
  Shape shape() const { return shape_; }

  // Steps `scanner` over one object, checking all of it, and appends the kept part to `out`.
  bool Apply(json::JsonScanner& scanner, std::string& out) const;
  void Apply(json::JsonView object, std::string& out) const;

  // One step of the kept paths.
  struct Node {
    std::string name;
    bool keep_others = false;  // Keep the members that `children` does not name.
    std::vector<Node> children;
  };
  const Node& root() const { return root_; }

 private:
  FieldSet fields_;
  Shape shape_;
  Node root_;
};

}  // namespace davit::cache
