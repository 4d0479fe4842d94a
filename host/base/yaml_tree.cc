#include "host/base/yaml_tree.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "host/base/text.h"
#include "host/base/yaml.h"

namespace davit::base {
namespace {

using Kind = YamlValue::Kind;

YamlPosition PositionOf(const YAML::Mark& mark) { return {mark.line + 1, mark.column + 1}; }

// Turns yaml-cpp's events into a tree, and enforces what that library lets pass.
class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(YamlTree& tree, std::string_view text) : tree_(tree) {
    for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos;) {
      lines_.push_back(text.substr(0, end));
      text.remove_prefix(end + 1);
    }
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma, yaml-cpp reports empty documents for ever.
    if (mark.pos == document_start_) Fail(PositionOf(mark), "not valid YAML: unexpected text");
    document_start_ = mark.pos;
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // The mark of an empty value is that of whatever follows it.
    const YamlValue* key = open_.empty() ? nullptr : open_.back().key;
    const YamlValue& value = New(Kind::kNull, key != nullptr ? key->position : PositionOf(mark));
    Add({&value, kValueBytes, 0}, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    YamlValue& value = Begin(Kind::kScalar, mark, tag);
    value.text = text;
    value.plain = tag != "!" && tag != "tag:yaml.org,2002:str";
    Grow(text.size(), value.position);
    Add({&value, kValueBytes + text.size(), 0}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto target = anchors_.find(anchor);
    if (target == anchors_.end()) Fail(PositionOf(mark), "an alias cannot be inside its anchor");
    Grow(target->second.bytes, PositionOf(mark));
    CheckDepth(target->second.height, PositionOf(mark));
    Add(target->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    Open(Begin(Kind::kSequence, mark, tag), anchor, style);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    Open(Begin(Kind::kMapping, mark, tag), anchor, style);
  }
  void OnSequenceEnd() override { Close(); }
  void OnMapEnd() override { Close(); }

  [[noreturn]] void Explain(const YAML::Exception& error) const {
    if (error.msg == YAML::ErrorMsg::EOF_IN_SCALAR) {
      Fail(latest_, "a quote at or after this place is never closed");
    }
    if (error.msg == YAML::ErrorMsg::END_OF_MAP_FLOW ||
        error.msg == YAML::ErrorMsg::END_OF_SEQ_FLOW) {
      Fail(latest_, "a comma or a closing bracket is missing after this value");
    }
    YamlPosition position = error.mark.is_null() ? latest_ : PositionOf(error.mark);
    position.line = std::min(position.line, static_cast<int>(lines_.size()));
    for (int line = latest_.line; line <= position.line; ++line) {
      CheckIndentation(line);
      BlamePastedText(line);
    }
    if (error.msg == YAML::ErrorMsg::MAP_VALUE || error.msg == YAML::ErrorMsg::END_OF_MAP ||
        error.msg == YAML::ErrorMsg::END_OF_SEQ) {
      Fail(position, "not valid YAML: check the indentation, and quote a value that holds \": \"");
    }
    Fail(position, "not valid YAML: " + Printable(error.msg));
  }

 private:
  // What a value counts for besides its text, so that many small ones reach the limit too.
  static constexpr size_t kValueBytes = 64;

  struct Finished {
    const YamlValue* value;
    size_t bytes;  // With aliases written out.
    int height;
  };
  struct Collection {
    YamlValue* value;
    YAML::anchor_t anchor;
    bool in_brackets;
    size_t bytes = kValueBytes;
    int height = 1;
    const YamlValue* key = nullptr;  // Waiting for its value.
    std::map<std::string_view, int> key_lines;
    std::vector<const YamlValue*> merged;
  };

  [[noreturn]] void Fail(YamlPosition position, std::string_view cause) const {
    FailAt(tree_.file, position, cause);
  }

  std::string_view Line(int line) const {
    return line < 1 || std::cmp_greater(line, lines_.size()) ? "" : lines_[line - 1];
  }

  void CheckIndentation(int line) const {
    if (!open_.empty() && open_.back().in_brackets) return;
    const std::string_view text = Line(line);
    const size_t first = text.find_first_not_of(" \t");
    if (first == std::string_view::npos || text[first] == '#') return;
    if (const size_t tab = text.substr(0, first).find('\t'); tab != std::string_view::npos) {
      Fail({line, static_cast<int>(tab) + 1}, "a tab cannot indent YAML; use spaces");
    }
  }

  // For a line near a syntax error: what pasting from a page or from other languages brings along.
  void BlamePastedText(int line) const {
    const std::string_view text = Line(line);
    const size_t first = std::min(text.find_first_not_of(" \t"), text.size());
    const YamlPosition start = {line, static_cast<int>(first) + 1};
    if (text.substr(first).starts_with("```")) Fail(start, "remove this Markdown code fence");
    if (text.substr(first).starts_with("//")) Fail(start, "a comment begins with #, not //");
    if (const size_t space = text.find("\u00a0"); space != std::string_view::npos) {
      Fail({line, static_cast<int>(space) + 1}, "a no-break space stands here; use a plain space");
    }
  }

  void CheckDepth(int more, YamlPosition position) const {
    if (static_cast<int>(open_.size()) + more > kMaxYamlDepth) {
      Fail(position, fmt::format("nested deeper than the limit of {}", kMaxYamlDepth));
    }
  }

  void Grow(size_t bytes, YamlPosition position) {
    total_bytes_ += bytes;
    if (total_bytes_ > kMaxExpandedYamlBytes) {
      Fail(position,
           fmt::format("with its aliases written out, the file passes the limit of {} MiB",
                       kMaxExpandedYamlBytes >> 20U));
    }
  }

  YamlValue& New(Kind kind, YamlPosition position) {
    Grow(kValueBytes, position);
    return tree_.values.emplace_back(YamlValue{.kind = kind, .position = position});
  }

  YamlValue& Begin(Kind kind, const YAML::Mark& mark, const std::string& tag) {
    const YamlPosition position = PositionOf(mark);
    if (position.line != latest_.line || tree_.values.empty()) CheckIndentation(position.line);
    latest_ = position;
    if (tag.size() > 1 && !tag.starts_with("tag:yaml.org,2002:")) {
      Fail(position, "tags are not supported; quote a value that begins with \"!\"");
    }
    return New(kind, position);
  }

  void Open(YamlValue& value, YAML::anchor_t anchor, YAML::EmitterStyle::value style) {
    CheckDepth(1, value.position);
    open_.push_back({&value, anchor, style == YAML::EmitterStyle::Flow});
  }

  void Close() {
    Collection done = std::move(open_.back());
    open_.pop_back();
    // A mapping's own keys win over merged ones, and an earlier merge over a later one.
    for (const YamlValue* source : done.merged) {
      for (const auto& member : source->members) {
        if (done.key_lines.emplace(member.first->text, 0).second) {
          done.value->members.push_back(member);
        }
      }
    }
    Add({done.value, done.bytes, done.height}, done.anchor);
  }

  void Add(const Finished& item, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_.insert_or_assign(anchor, item);
    if (open_.empty()) {
      AddDocument(*item.value);
      return;
    }
    Collection& parent = open_.back();
    parent.bytes += item.bytes;
    parent.height = std::max(parent.height, item.height + 1);
    if (parent.value->kind == Kind::kSequence) {
      parent.value->elements.push_back(item.value);
    } else if (parent.key == nullptr) {
      parent.key = item.value;
    } else {
      AddMember(parent, *std::exchange(parent.key, nullptr), *item.value);
    }
  }

  void AddDocument(const YamlValue& root) {
    if (root.kind == Kind::kNull) return;
    if (tree_.root != nullptr) {
      Fail(root.position, "a second document begins here, and the file must hold only one");
    }
    tree_.root = &root;
  }

  void AddMember(Collection& mapping, const YamlValue& key, const YamlValue& value) const {
    if (key.kind != Kind::kScalar) {
      BlamePastedText(key.position.line);
      Fail(key.position, "a key must be text; quote it, and fill in any {{ template }}");
    }
    if (key.plain && key.text == "<<") {
      for (const YamlValue* source :
           value.kind == Kind::kSequence ? value.elements : std::vector{&value}) {
        if (source->kind != Kind::kMapping) Fail(key.position, "\"<<\" can only merge mappings");
        mapping.merged.push_back(source);
      }
      return;
    }
    const auto [first, is_new] = mapping.key_lines.emplace(key.text, key.position.line);
    if (!is_new) {
      Fail(key.position,
           fmt::format("duplicate key {}; it is also on line {}", Quote(key.text), first->second));
    }
    mapping.value->members.emplace_back(&key, &value);
  }

  YamlTree& tree_;
  std::vector<std::string_view> lines_;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, Finished> anchors_;
  size_t total_bytes_ = 0;
  int document_start_ = -1;
  YamlPosition latest_;
};

// Tabs become spaces where they indent nothing: on blank lines and before comments.
std::string WithoutIdleTabs(std::string text) {
  for (size_t line = 0; line < text.size(); line = text.find('\n', line) + 1) {
    const size_t first = text.find_first_not_of(" \t", line);
    if (text[first] == '\n' || text[first] == '#') std::fill(&text[line], &text[first], ' ');
  }
  return text;
}

std::shared_ptr<const YamlTree> BuildTree(const std::string& text, const std::string& file) {
  auto tree = std::make_shared<YamlTree>();
  tree->file = file;
  TreeBuilder builder(*tree, text);
  // yaml-cpp accepts a quote that is never closed, unless the input ends in the middle of a line.
  std::istringstream input(text + "#");
  try {
    YAML::Parser parser(input);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    // It trips over those after a scalar. They are left alone otherwise, for block scalars' sake.
    if (error.msg == YAML::ErrorMsg::TAB_IN_INDENTATION) {
      if (const std::string calmer = WithoutIdleTabs(text); calmer != text) {
        return BuildTree(calmer, file);
      }
    }
    builder.Explain(error);
  }
  if (tree->root == nullptr) tree->root = &tree->values.emplace_back();
  return tree;
}

}  // namespace

std::shared_ptr<const YamlTree> ParseYamlTree(std::string_view bytes, const std::string& file) {
  return BuildTree(DecodeYamlText(bytes, file), file);
}

}  // namespace davit::base
