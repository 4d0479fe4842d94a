#include "host/yaml/yaml_tree.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "host/base/encoding.h"
#include "host/base/text.h"
#include "host/base/utf8.h"
#include "host/yaml/yaml_typos.h"

namespace davit::yaml {
namespace {

using Kind = YamlValue::Kind;

YamlPosition PositionOf(const YAML::Mark& mark) { return {mark.line + 1, mark.column + 1}; }

// yaml-cpp turns the escapes \_ and \N into single Latin-1 bytes. All else is UTF-8 already.
std::string FixLatin1Escapes(std::string_view text) {
  std::string mended;
  while (!text.empty()) {
    const size_t length = base::Utf8SequenceLength(text);
    if (length == 0) mended += '\xC2';
    const std::string_view character = text.substr(0, std::max<size_t>(length, 1));
    mended += character;
    text.remove_prefix(character.size());
  }
  return mended;
}

std::string AsInYaml11(std::string text) {
  const std::string lower = base::AsciiLower(text);
  if (lower == "y" || lower == "yes" || lower == "on") return "true";
  if (lower == "n" || lower == "no" || lower == "off") return "false";
  return text;
}

bool OpensBlockScalar(std::string_view line) {
  line = line.substr(0, line.find_last_not_of(" +-") + 1);
  return line.ends_with(" |") || line.ends_with(" >");
}

// Turns yaml-cpp's events into a tree, and enforces what that library lets pass.
class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(YamlTree& tree, std::string_view text, YamlDialect dialect)
      : tree_(tree), strict_(dialect != YamlDialect::kKubectl) {
    if (dialect == YamlDialect::kDocuments) tree_.root = documents_ = &New(Kind::kSequence, {});
    for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos;) {
      lines_.push_back(text.substr(0, end));
      text.remove_prefix(end + 1);
    }
  }

  bool WantsMore() const { return strict_ || tree_.root == nullptr; }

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
    value.text = FixLatin1Escapes(text);
    value.plain = tag != "!" && tag != "tag:yaml.org,2002:str";
    if (documents_ != nullptr && value.plain && !IsKey())
      value.text = AsInYaml11(std::move(value.text));
    if (!strict_ && tag == "tag:yaml.org,2002:binary") {
      const auto decoded = base::Base64Decode(text);
      if (!decoded) Fail(value.position, "a !!binary value must be base64");
      value.text = *decoded;
    }
    // A JSON list would take the comment for a part of its next item.
    if (strict_ && value.plain && InBrackets() &&
        (text.starts_with("// ") || text.starts_with("/* "))) {
      Fail(value.position, kCommentCause);
    }
    Add({&value, kValueBytes + text.size(), 0}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto target = anchors_.find(anchor);
    if (target == anchors_.end()) Fail(PositionOf(mark), "an alias cannot be inside its anchor");
    alias_bytes_ += target->second.bytes;
    if (alias_bytes_ > kMaxExpandedYamlBytes) {
      Fail(PositionOf(mark),
           fmt::format("with its aliases written out, the file passes the limit of {} MiB",
                       kMaxExpandedYamlBytes >> 20U));
    }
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
    YamlPosition position = error.mark.is_null() ? latest_ : PositionOf(error.mark);
    position.line = std::min(position.line, static_cast<int>(lines_.size()));
    const bool in_brackets = error.msg == YAML::ErrorMsg::END_OF_MAP_FLOW ||
                             error.msg == YAML::ErrorMsg::END_OF_SEQ_FLOW;
    FailOnTypoBetween(latest_.line, position.line);
    if (in_brackets) Fail(latest_, "a comma or a closing bracket is missing after this value");
    if (error.msg == YAML::ErrorMsg::MAP_VALUE || error.msg == YAML::ErrorMsg::END_OF_MAP ||
        error.msg == YAML::ErrorMsg::END_OF_SEQ) {
      Fail(position, "not valid YAML: check the indentation, and quote a value that holds \": \"");
    }
    // What follows a colon is quoted from the file, and may be part of a secret.
    Fail(position, "not valid YAML: " + base::Printable(error.msg.substr(0, error.msg.find(": "))));
  }

 private:
  // Added to each value's size, so that aliases of small values reach the limit too.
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
    const YamlValue* key = nullptr;                     // Waiting for its value.
    std::map<std::string_view, std::uint32_t> indexes;  // Of its members, by key.
    std::set<std::string_view> merged_keys;
  };

  [[noreturn]] void Fail(YamlPosition position, std::string_view cause) const {
    FailAt(tree_.file, position, cause);
  }

  std::string_view Line(int line) const {
    return line < 1 || std::cmp_greater(line, lines_.size()) ? "" : lines_[line - 1];
  }

  bool IsKey() const {
    return !open_.empty() && open_.back().value->kind == Kind::kMapping &&
           open_.back().key == nullptr;
  }

  bool InBrackets() const { return !open_.empty() && open_.back().in_brackets; }

  void CheckIndentation(int line) const {
    if (InBrackets()) return;
    const std::string_view text = Line(line);
    const size_t first = text.find_first_not_of(" \t");
    if (first == std::string_view::npos || text[first] == '#') return;
    if (const size_t tab = text.substr(0, first).find('\t'); tab != std::string_view::npos) {
      Fail({line, static_cast<int>(tab) + 1}, "a tab cannot indent YAML; use spaces");
    }
  }

  void FailOnTypo(int line) const {
    if (const auto typo = FindTypoInLine(Line(line))) {
      Fail({line, static_cast<int>(typo->offset) + 1}, typo->cause);
    }
  }

  // The cause of a syntax error lies between the last value that was read and the error's place.
  void FailOnTypoBetween(int first, int last) const {
    size_t free_text_past = std::string_view::npos;  // The indentation of a block scalar's key.
    for (int line = first; line <= last; ++line) {
      const size_t indentation = Line(line).find_first_not_of(' ');
      if (indentation > free_text_past && line < last) continue;
      free_text_past = OpensBlockScalar(Line(line)) ? indentation : std::string_view::npos;
      CheckIndentation(line);
      FailOnTypo(line);
    }
  }

  void CheckDepth(int more, YamlPosition position) const {
    if (static_cast<int>(open_.size()) + more > kMaxYamlDepth) {
      Fail(position, fmt::format("nested deeper than the limit of {}", kMaxYamlDepth));
    }
  }

  YamlValue& New(Kind kind, YamlPosition position) {
    if (tree_.values.size() == kMaxYamlValues) {
      Fail(position,
           fmt::format("the file passes the limit of {} keys and values", kMaxYamlValues));
    }
    return tree_.values.emplace_back(YamlValue{.kind = kind, .position = position});
  }

  YamlValue& Begin(Kind kind, const YAML::Mark& mark, const std::string& tag) {
    const YamlPosition position = PositionOf(mark);
    if (position.line != latest_.line || open_.empty()) CheckIndentation(position.line);
    latest_ = position;
    if (strict_ && tag.size() > 1 && !tag.starts_with("tag:yaml.org,2002:")) {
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
    for (const auto& [key, index] : done.indexes) done.value->by_key.push_back(index);
    Add({done.value, done.bytes, done.height}, done.anchor);
  }

  void Add(const Finished& item, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_.insert_or_assign(anchor, item);
    if (open_.empty()) return AddDocument(*item.value);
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
    if (documents_ != nullptr) return documents_->elements.push_back(&root);
    if (tree_.root != nullptr) {
      Fail(root.position, "a second document begins here, and the file must hold only one");
    }
    tree_.root = &root;
  }

  void AddMember(Collection& mapping, const YamlValue& key, const YamlValue& value) const {
    if (key.kind != Kind::kScalar) {
      FailOnTypo(key.position.line);
      Fail(key.position, "a key must be text; quote it, and fill in any {{ template }}");
    }
    if (key.plain && key.text == "<<") return Merge(mapping, key.position, value);
    const auto* const earlier = Put(mapping, key, value, true);
    if (strict_ && earlier != nullptr && mapping.merged_keys.erase(key.text) == 0) {
      FailOnTypo(key.position.line);
      Fail(key.position, fmt::format("duplicate key {}; it is also on line {}",
                                     base::Quote(key.text), earlier->position.line));
    }
  }

  // In a list of mappings, the earlier wins. By YAML's rules, so does a key that is already there.
  void Merge(Collection& mapping, YamlPosition position, const YamlValue& value) const {
    std::set<std::string_view> seen;
    for (const YamlValue* source :
         value.kind == Kind::kSequence ? value.elements : std::vector{&value}) {
      if (source->kind != Kind::kMapping) Fail(position, "\"<<\" can only merge mappings");
      for (const auto& [key, member] : source->members) {
        if (seen.insert(key->text).second && Put(mapping, *key, *member, !strict_) == nullptr) {
          mapping.merged_keys.insert(key->text);
        }
      }
    }
  }

  // Returns the key that was there before, if any.
  static const YamlValue* Put(Collection& mapping, const YamlValue& key, const YamlValue& value,
                              bool replace) {
    auto& members = mapping.value->members;
    const auto [found, is_new] = mapping.indexes.emplace(key.text, members.size());
    if (is_new) members.emplace_back();
    const YamlValue* const earlier = members[found->second].first;
    if (is_new || replace) members[found->second] = {&key, &value};
    return earlier;
  }

  YamlTree& tree_;
  const bool strict_;
  YamlValue* documents_ = nullptr;
  std::vector<std::string_view> lines_;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, Finished> anchors_;
  size_t alias_bytes_ = 0;
  int document_start_ = -1;
  YamlPosition latest_;
};

// Tabs become spaces where they indent nothing: on blank lines and before comments.
std::string WithoutBlankLineTabs(std::string text) {
  for (size_t line = 0; line < text.size(); line = text.find('\n', line) + 1) {
    const size_t first = text.find_first_not_of(" \t", line);
    if (text[first] == '\n' || text[first] == '#') std::fill(&text[line], &text[first], ' ');
  }
  return text;
}

}  // namespace

std::shared_ptr<const YamlTree> ParseYamlTree(const std::string& text, const std::string& file,
                                              YamlDialect dialect) {
  auto tree = std::make_shared<YamlTree>();
  tree->file = file;
  TreeBuilder builder(*tree, text, dialect);
  // yaml-cpp accepts a quote that is never closed, unless the input ends in the middle of a line.
  std::istringstream input(text + "#");
  try {
    YAML::Parser parser(input);
    while (builder.WantsMore() && parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    if (!builder.WantsMore()) return tree;  // It had looked ahead into the next document.
    // yaml-cpp rejects tabs after a scalar. Replace them only then, since block scalars keep
    // theirs.
    if (error.msg == YAML::ErrorMsg::TAB_IN_INDENTATION) {
      if (const std::string untabbed = WithoutBlankLineTabs(text); untabbed != text) {
        return ParseYamlTree(untabbed, file, dialect);
      }
    }
    builder.Explain(error);
  }
  if (tree->root == nullptr) tree->root = &tree->values.emplace_back();
  return tree;
}

}  // namespace davit::yaml
