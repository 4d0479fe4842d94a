#include "host/wire/watch_decoder.h"

#include <fmt/core.h>

#include <utility>

namespace davit::wire {
namespace {

constexpr size_t kKeptBufferBytes = size_t{64} << 10U;

std::optional<WatchEventType> ParseType(std::string_view name) {
  if (name == "ADDED") return WatchEventType::kAdded;
  if (name == "MODIFIED") return WatchEventType::kModified;
  if (name == "DELETED") return WatchEventType::kDeleted;
  if (name == "BOOKMARK") return WatchEventType::kBookmark;
  if (name == "ERROR") return WatchEventType::kError;
  return std::nullopt;
}

}  // namespace

bool WatchDecoder::OnData(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t newline = bytes.find('\n');
    const bool complete = newline != std::string_view::npos;
    std::string_view piece = bytes.substr(0, newline);
    bytes.remove_prefix(complete ? newline + 1 : bytes.size());

    if (!skimmer_ && line_.size() + piece.size() > max_object_bytes_) {
      skimmer_.emplace(ObjectSkimmer::Shape::kWatchEvent,
                       fmt::format("it is larger than {} bytes", max_object_bytes_));
      skimmer_->Feed(line_);
      line_.clear();
    }
    if (skimmer_) {
      skimmer_->Feed(piece);
    } else if (!complete || !line_.empty()) {
      piece = line_.append(piece);
    }
    if (!complete) break;

    const bool keep_reading = skimmer_ ? FinishSkimming() : Decode(piece);
    line_.clear();
    if (line_.capacity() > kKeptBufferBytes) line_.shrink_to_fit();
    if (!keep_reading) return false;
  }
  return true;
}

bool WatchDecoder::Decode(std::string_view line) {
  json::JsonScanner scanner(line);
  if (scanner.AtEnd()) return true;
  json::JsonView type_name;
  json::JsonView object;
  if (!SplitEvent(scanner, type_name, object)) {
    const bool too_deep = scanner.fault() == json::ScanFault::kTooDeep;
    skimmer_.emplace(ObjectSkimmer::Shape::kWatchEvent,
                     too_deep ? "it is nested too deeply" : "it is not well-formed JSON");
    skimmer_->Feed(line);
    return FinishSkimming();
  }
  const auto type = ParseType(type_name.String());
  malformed_ = !type || !object.is_object();
  return !malformed_ && OnEvent(*type, object);
}

// Checks the line and finds both members in one pass.
bool WatchDecoder::SplitEvent(json::JsonScanner& scanner, json::JsonView& type,
                              json::JsonView& object) {
  if (!scanner.Expect('{')) return false;
  do {
    std::string_view name;
    if (!scanner.Name(name)) return false;
    const bool is_object = name == R"("object")";
    const bool braced = scanner.Peek() == '{';
    const char* const start = scanner.position();
    if (!(is_object && braced ? ReadObject(scanner) : scanner.SkipValue(0))) return false;
    const auto value = json::JsonView::Trusted({start, scanner.position()});
    if (is_object) object = value;
    if (name == R"("type")") type = value;
  } while (scanner.Accept(','));
  return scanner.Expect('}') && scanner.AtEnd();
}

bool WatchDecoder::FinishSkimming() {
  const ObjectSkimmer skimmer = *std::exchange(skimmer_, std::nullopt);
  const auto type = ParseType(skimmer.event_type());
  malformed_ = !type || !skimmer.done() || skimmer.object().name.empty();
  return !malformed_ && OnSkipped(*type, skimmer.object());
}

}  // namespace davit::wire
