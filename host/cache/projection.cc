#include "host/cache/projection.h"

#include <algorithm>
#include <map>

#include "host/base/mutex.h"

namespace davit::cache {
namespace {

using Node = Projection::Node;

Node& Child(Node& parent, std::string_view name) {
  const auto found = std::ranges::find(parent.children, name, &Node::name);
  if (found != parent.children.end()) return *found;
  return parent.children.emplace_back(Node{std::string(name), parent.keep_others});
}

const Node* FindMember(const Node& parent, std::string_view quoted) {
  for (const Node& child : parent.children) {
    if (json::JsonView::Trusted(quoted).IsString(child.name)) {
      return child.name == kEachElement ? nullptr : &child;
    }
  }
  return nullptr;
}

// Whether anything is kept of a value that begins with `first`.
bool Keeps(const Node& node, char first) {
  if (node.keep_others) return true;
  return std::ranges::any_of(node.children, [&](const Node& child) {
    return first == (child.name == kEachElement ? '[' : '{');
  });
}

class Projector {
 public:
  Projector(json::JsonScanner& scanner, std::string& out) : scanner_(scanner), out_(out) {}

  bool Object(const Node& node, int depth) {
    if (!Open('{', depth)) return false;
    if (scanner_.Peek() != '}') {
      do {
        if (!Member(node, depth + 1)) return false;
      } while (scanner_.Accept(','));
    }
    out_ += '}';
    return scanner_.Expect('}');
  }

 private:
  bool Open(char bracket, int depth) {
    if (depth >= json::kMaxJsonDepth) return scanner_.Fail(json::ScanFault::kTooDeep);
    out_ += bracket;
    return scanner_.Expect(bracket);
  }

  bool Member(const Node& parent, int depth) {
    std::string_view name;
    if (!scanner_.Name(name)) return false;
    const Node* child = FindMember(parent, name);
    if (child == nullptr ? !parent.keep_others : !Keeps(*child, scanner_.Peek())) {
      return scanner_.SkipValue(depth);
    }
    if (out_.back() != '{') out_ += ',';
    out_.append(name) += ':';
    return child == nullptr ? Copy(depth) : Value(*child, depth);
  }

  bool Array(const Node& element, int depth) {
    if (!Open('[', depth)) return false;
    if (scanner_.Peek() != ']') {
      do {
        if (out_.back() != '[') out_ += ',';
        const bool kept = Keeps(element, scanner_.Peek());
        if (!kept) out_ += "null";
        if (!(kept ? Value(element, depth + 1) : scanner_.SkipValue(depth + 1))) return false;
      } while (scanner_.Accept(','));
    }
    out_ += ']';
    return scanner_.Expect(']');
  }

  bool Value(const Node& node, int depth) {
    const char first = scanner_.Peek();
    if (first == '{' && !node.children.empty()) return Object(node, depth);
    if (node.keep_others) return Copy(depth);
    return Array(*std::ranges::find(node.children, kEachElement, &Node::name), depth);
  }

  bool Copy(int depth) {
    std::string_view text;
    if (!scanner_.Value(text, depth)) return false;
    out_ += text;
    return true;
  }

  json::JsonScanner& scanner_;
  std::string& out_;
};

// Shapes are never removed, since objects outlive their projection. They are only an optimization,
// so field sets beyond the limit get kUnknown.
Shape ShapeOf(const FieldSet& fields) {
  constexpr size_t kMaxShapes = 1024;
  struct Known {
    base::Mutex mutex;
    std::map<std::set<FieldPath>, Shape> shapes GUARDED_BY(mutex);
  };
  static auto* const known = new Known;  // Detached threads may outlive statics.
  const base::MutexLock lock(known->mutex);
  auto& shapes = known->shapes;
  if (shapes.size() == kMaxShapes && !shapes.contains(fields.paths())) return Shape::kUnknown;
  return shapes.try_emplace(fields.paths(), static_cast<Shape>(shapes.size() + 1)).first->second;
}

}  // namespace

Projection::Projection(FieldSet fields) : fields_(std::move(fields)), shape_(ShapeOf(fields_)) {
  FieldSet kept = fields_;
  kept.Add(IdentityFields());
  root_.keep_others = kept.IsWhole();
  Node& metadata = Child(root_, "metadata");
  metadata.keep_others = kept.Covers(FieldPath{"metadata"});
  Child(metadata, "managedFields").keep_others = false;
  for (const FieldPath& path : kept.paths()) {
    Node* node = &root_;
    for (const std::string& key : path) node = &Child(*node, key);
    node->keep_others = true;
  }
  for (const char* name : {"apiVersion", "kind"}) Child(root_, name) = Node{name};
}

bool Projection::Apply(json::JsonScanner& scanner, std::string& out) const {
  return Projector(scanner, out).Object(root_, 0);
}

void Projection::Apply(json::JsonView object, std::string& out) const {
  json::JsonScanner scanner(object.text());
  Apply(scanner, out);
}

}  // namespace davit::cache
