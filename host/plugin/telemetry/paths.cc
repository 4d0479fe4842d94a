#include "host/plugin/telemetry/paths.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "host/base/byte_set.h"
#include "host/json/json_writer.h"

namespace davit::plugin {
namespace {

using json::JsonView;

constexpr size_t kMaxPathBytes = 400;
// The keys of managedFields also hold values.
constexpr auto kLeftOut = std::to_array<std::string_view>(
    {"apiVersion", "kind", "metadata.name", "metadata.namespace", "metadata.uid",
     "metadata.resourceVersion", "metadata.generation", "metadata.creationTimestamp",
     "metadata.managedFields"});

void AppendKey(std::string& path, std::string_view key) {
  if (!key.empty() && base::ByteSet::Alphanumeric().With("-_").HasAllOf(key)) {
    path.append(path.empty() ? "" : ".").append(key);
  } else {
    json::AppendJsonString(path.append("["), key);
    path += ']';
  }
}

class Collector {
 public:
  void Compare(JsonView before, JsonView after) {
    if (before.text() == after.text() || paths_.size() > kMaxPaths) return;
    const auto has_members = [](JsonView value) { return !value.Members().empty(); };
    const auto may_descend = [](JsonView value) { return value.is_object() || !value.exists(); };
    if (may_descend(before) && may_descend(after) && (has_members(before) || has_members(after))) {
      CompareMembers(before, after);
    } else if (!before.is_array() || !after.is_array() || !CompareElements(before, after)) {
      Add(path_);
    }
  }

  void Add(std::string_view path) {
    if (paths_.size() > kMaxPaths) return;
    paths_.emplace_back(paths_.size() < kMaxPaths ? path.substr(0, kMaxPathBytes) : "...");
  }

  Paths Take() { return std::move(paths_); }

 private:
  void CompareMembers(JsonView before, JsonView after) {
    // By the name's JSON text.
    std::map<std::string_view, JsonView> old;
    for (const auto& [name, value] : before.Members()) old.emplace(name.text(), value);
    for (const auto& [name, value] : after.Members()) {
      const auto found = old.extract(name.text());
      CompareMember(name, found ? found.mapped() : JsonView(), value);
    }
    for (const auto& [name, value] : old) CompareMember(JsonView::Trusted(name), value, {});
  }

  void CompareMember(JsonView name, JsonView before, JsonView after) {
    if (before.text() == after.text()) return;
    const size_t size = path_.size();
    AppendKey(path_, name.String());
    if (std::ranges::count(kLeftOut, path_) == 0) Compare(before, after);
    path_.resize(size);
  }

  // False if their lengths differ.
  bool CompareElements(JsonView before, JsonView after) {
    std::vector<JsonView> old;
    std::vector<JsonView> now;
    for (const JsonView element : before.Elements()) old.push_back(element);
    for (const JsonView element : after.Elements()) now.push_back(element);
    if (old.size() != now.size()) return false;
    const size_t size = path_.size();
    for (size_t i = 0; i < old.size(); ++i) {
      path_.append("[").append(std::to_string(i)).append("]");
      Compare(old[i], now[i]);
      path_.resize(size);
    }
    return true;
  }

  std::string path_;
  Paths paths_;
};

// From a JSON pointer, in which an index looks like any other key.
std::string PathOfPointer(std::string_view pointer) {
  std::string path;
  for (const auto step : std::views::split(pointer.substr(pointer.empty() ? 0 : 1), '/')) {
    std::string key(step.begin(), step.end());
    for (size_t at = key.find('~'); at != std::string::npos; at = key.find('~', at + 1)) {
      key.replace(at, 2, key.compare(at, 2, "~1") == 0 ? "/" : "~");
    }
    if (key == "-" || (!key.empty() && base::ByteSet::Range('0', '9').HasAllOf(key))) {
      path.append("[").append(key).append("]");
    } else {
      AppendKey(path, key);
    }
  }
  return path;
}

}  // namespace

Paths ChangedPaths(JsonView before, JsonView after) {
  Collector collector;
  collector.Compare(before, after);
  Paths paths = collector.Take();
  std::erase(paths, "");  // An empty object has no fields.
  return paths;
}

Paths WrittenPaths(JsonView body) {
  if (!body.is_array()) return ChangedPaths({}, body);
  Collector collector;
  for (const JsonView operation : body.Elements()) {
    if (operation["op"].IsString("move")) collector.Add(PathOfPointer(operation["from"].String()));
    if (!operation["op"].IsString("test")) collector.Add(PathOfPointer(operation["path"].String()));
  }
  return collector.Take();
}

}  // namespace davit::plugin
