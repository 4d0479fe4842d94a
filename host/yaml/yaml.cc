#include "host/yaml/yaml.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

#include "davit/times.h"
#include "host/base/text.h"
#include "host/json/json_writer.h"
#include "host/os/files.h"
#include "host/yaml/yaml_tree.h"
#include "host/yaml/yaml_typos.h"

namespace davit::yaml {
namespace {

using Kind = YamlValue::Kind;

std::string_view Trim(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\n");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\n") + 1 - first);
}

// Without a plus sign and the underscores that YAML 1.1 allows between digits.
std::string BareNumber(std::string_view text) {
  text = Trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  std::string bare(text);
  if (!bare.starts_with('_')) std::erase(bare, '_');
  return bare;
}

std::optional<std::int64_t> ParseInteger(std::string_view bare) {
  if (bare.starts_with("0x")) return base::ParseNumber<std::int64_t>(bare.substr(2), 16);
  if (bare.starts_with("0o")) return base::ParseNumber<std::int64_t>(bare.substr(2), 8);
  return base::ParseNumber<std::int64_t>(bare, 10);
}

// YAML 1.1, and so kubectl, reads 010 as eight; YAML 1.2 reads it as ten.
void RefuseAmbiguousOctal(const YamlNode& node, std::string_view bare) {
  const auto octal = base::ParseNumber<std::int64_t>(bare, 8);
  if ((bare.starts_with('0') || bare.starts_with("-0")) && octal && octal != ParseInteger(bare)) {
    node.Fail(fmt::format("{} could be octal or decimal; write it without the leading zero",
                          base::Quote(bare)));
  }
}

void WriteJson(const YamlValue& value, json::JsonWriter& out) {
  if (value.kind == Kind::kNull) {
    out.Raw("null");
  } else if (value.kind == Kind::kSequence) {
    out.BeginArray();
    for (const YamlValue* element : value.elements) WriteJson(*element, out);
    out.EndArray();
  } else if (value.kind == Kind::kMapping) {
    out.BeginObject();
    for (const size_t index : value.by_key) {
      const auto& [key, member] = value.members[index];
      WriteJson(*member, out.Key(key->text));
    }
    out.EndObject();
  } else if (const auto json = json::JsonView::Parse(value.text); value.plain && json) {
    out.Value(*json);
  } else if (const std::string lower = base::AsciiLower(value.text);
             value.plain && (lower == "true" || lower == "false")) {
    out.Raw(lower);
  } else {
    out.Value(value.text);
  }
}

}  // namespace

YamlNode::YamlNode(std::shared_ptr<const YamlTree> tree, const YamlValue* value, std::string path,
                   bool missing)
    : tree_(std::move(tree)), value_(value), path_(std::move(path)), missing_(missing) {}

std::string ReadInput(const std::string& file, size_t max_bytes) {
  auto bytes = os::ReadFile(file, max_bytes);
  if (!bytes)
    throw base::InvalidInput(fmt::format("{}: cannot be read: {}", file, bytes.error().message));
  return std::move(*bytes);
}

YamlNode YamlNode::Load(const std::string& file, size_t max_bytes, YamlDialect dialect) {
  return Parse(ReadInput(file, max_bytes), file, dialect);
}

YamlNode YamlNode::Parse(std::string_view bytes, const std::string& file, YamlDialect dialect) {
  const auto tree = ParseYamlTree(DecodeYamlText(bytes, file), file, dialect);
  return {tree, tree->root, ""};
}

bool YamlNode::present() const { return !missing_ && value_->kind != Kind::kNull; }
bool YamlNode::is_scalar() const { return !missing_ && value_->kind == Kind::kScalar; }
bool YamlNode::is_sequence() const { return !missing_ && value_->kind == Kind::kSequence; }
bool YamlNode::is_mapping() const { return !missing_ && value_->kind == Kind::kMapping; }

std::string YamlNode::PathOf(std::string_view key) const {
  // Every node below a key holds a copy of it.
  constexpr size_t kMaxShownBytes = 100;
  return fmt::format("{}{}{}", path_, path_.empty() ? "" : ".",
                     base::Printable(key.substr(0, kMaxShownBytes)));
}

YamlNode YamlNode::operator[](std::string_view key) const {
  if (present()) {
    if (!is_mapping()) FailExpecting("a mapping (key: value)");
    const auto key_at = [&](size_t index) -> std::string_view {
      return value_->members[index].first->text;
    };
    const auto found = std::ranges::lower_bound(value_->by_key, key, {}, key_at);
    if (found != value_->by_key.end() && key_at(*found) == key) {
      return {tree_, value_->members[*found].second, PathOf(key)};
    }
  }
  return {tree_, value_, PathOf(key), true};
}

std::vector<YamlMember> YamlNode::Members() const {
  if (!present()) return {};
  if (!is_mapping()) FailExpecting("a mapping (key: value)");
  std::vector<YamlMember> members;
  members.reserve(value_->members.size());
  for (const auto& [key, value] : value_->members) {
    members.push_back({key->text, {tree_, key, path_}, {tree_, value, PathOf(key->text)}});
  }
  return members;
}

std::vector<YamlNode> YamlNode::Elements() const {
  if (!present()) return {};
  if (!is_sequence()) FailExpecting("a list (- item)");
  std::vector<YamlNode> elements;
  elements.reserve(value_->elements.size());
  for (const YamlValue* element : value_->elements) {
    elements.push_back({tree_, element, fmt::format("{}[{}]", path_, elements.size())});
  }
  return elements;
}

void YamlNode::AllowOnly(const std::vector<std::string>& keys) const {
  const std::set<std::string_view> allowed(keys.begin(), keys.end());
  for (const YamlMember& member : Members()) {
    if (allowed.contains(member.name)) continue;
    const std::string unknown = "unknown key " + base::Quote(member.name);
    const auto typo = FindTypoInKey(member.name);
    member.key.FailWith(typo ? unknown : unknown + "; " + base::Suggest(member.name, keys), typo);
  }
}

const std::string& YamlNode::Scalar(std::string_view expected) const {
  if (!is_scalar()) FailExpecting(expected);
  return value_->text;
}

std::string YamlNode::String(std::string_view fallback) const {
  if (!present()) return std::string(fallback);
  return Scalar("a string");
}

bool YamlNode::Bool(bool fallback) const {
  if (!present()) return fallback;
  const std::string word = base::AsciiLower(Trim(Scalar("true or false")));
  if (word == "true" || word == "yes" || word == "y" || word == "on") return true;
  if (word == "false" || word == "no" || word == "n" || word == "off") return false;
  Fail("expected true or false, found " + base::Quote(value_->text));
}

std::int64_t YamlNode::Int(std::int64_t fallback) const {
  if (!present()) return fallback;
  const std::string bare = BareNumber(Scalar("a whole number"));
  RefuseAmbiguousOctal(*this, bare);
  if (const auto integer = ParseInteger(bare)) return *integer;
  // Helm writes a million as 1e+06.
  constexpr double kMaxExact = 0x1p53;
  const auto number = base::ParseNumber<double>(bare);
  if (number && std::trunc(*number) == *number) {
    if (std::abs(*number) > kMaxExact) Fail(base::Quote(value_->text) + " is too large");
    return static_cast<std::int64_t>(*number);
  }
  Fail("expected a whole number, found " + base::Quote(value_->text));
}

double YamlNode::Number(double fallback) const {
  if (!present()) return fallback;
  const std::string bare = BareNumber(Scalar("a number"));
  RefuseAmbiguousOctal(*this, bare);
  if (const auto integer = ParseInteger(bare)) return static_cast<double>(*integer);
  if (const auto number = base::ParseNumber<double>(bare); number && std::isfinite(*number))
    return *number;
  Fail("expected a number, found " + base::Quote(value_->text));
}

base::Duration YamlNode::GoDuration(base::Duration fallback) const {
  if (!present()) return fallback;
  const auto duration = ParseDuration(Trim(Scalar("a duration such as 30s")));
  if (duration) return *duration;
  const bool is_number = base::ParseNumber<double>(Trim(value_->text)).has_value() &&
                         ParseDuration(value_->text + "s");
  Fail(fmt::format("{} is not a duration; {}", base::Quote(value_->text),
                   is_number
                       ? fmt::format("did you mean {}?", base::Quote(value_->text + "s"))
                       : "write it like 500ms, 30s or 1m30s: numbers with the units ns, us, ms, "
                         "s, m or h, with no space, and at most 292 years"));
}

std::string YamlNode::ToJson() const {
  if (!present()) return "null";
  json::JsonWriter out;
  WriteJson(*value_, out);
  return out.Take();
}

std::string YamlNode::Place() const { return FormatPlace(tree_->file, value_->position); }

void YamlNode::Fail(std::string_view cause) const {
  FailWith(cause, is_scalar() ? FindTypoInValue(value_->text) : std::nullopt);
}

void YamlNode::FailWith(std::string_view cause, const std::optional<YamlTypo>& typo) const {
  FailAt(tree_->file, value_->position,
         fmt::format("{}{}{}{}", path_, path_.empty() ? "" : ": ", cause,
                     typo ? "; " + typo->cause : ""));
}

void YamlNode::FailExpecting(std::string_view expected) const {
  std::string_view found = "a single value";
  if (is_sequence()) found = "a list";
  if (is_mapping()) found = "a mapping";
  // A mistyped "- name: a" is a mapping, and a mistyped "name: a" is a scalar.
  const YamlValue& first = value_->members.empty() ? *value_ : *value_->members.front().first;
  FailWith(fmt::format("expected {}, found {}", expected, found),
           first.plain ? FindTypoInKey(first.text) : std::nullopt);
}

}  // namespace davit::yaml
