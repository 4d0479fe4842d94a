#include "host/wire/list_decoder.h"

#include <fmt/core.h>

#include <algorithm>

#include "host/json/json_view.h"

namespace davit::wire {
namespace {

base::Error Unreadable(std::string_view cause) {
  return {base::ErrorKind::kInvalid, fmt::format("the reply is not a readable list: {}", cause)};
}

}  // namespace

bool ListDecoder::OnData(std::string_view bytes) {
  if (skimmer_) bytes.remove_prefix(Skim(bytes));
  buffer_.append(bytes);
  if (buffer_.size() >= wanted_) Drain();
  return !error_;
}

base::Result<ListMetadata> ListDecoder::Finish() {
  Drain();
  if (error_) return *error_;
  if (state_ != State::kDone) return Unreadable("it ends too early");
  if (!has_items_) return Unreadable("it has no items member");
  return metadata_;
}

void ListDecoder::Drain() {
  std::string_view rest = buffer_;
  while (!error_ && !skimmer_) {
    json::JsonScanner scanner(rest);
    const bool at_end = scanner.AtEnd();
    rest = {scanner.position(), rest.end()};
    if (at_end) break;
    if (Step(scanner)) {
      rest = {scanner.position(), rest.end()};
      continue;
    }
    HandleFault(scanner.fault(), rest);
    if (!skimmer_) break;
    rest.remove_prefix(Skim(rest));
  }
  buffer_.erase(0, buffer_.size() - rest.size());
  // Doubling keeps the work on a large item in proportion to its size.
  wanted_ =
      std::max(limits_.batch_bytes, std::min(2 * buffer_.size(), limits_.max_object_bytes + 1));
}

void ListDecoder::HandleFault(json::ScanFault fault, std::string_view rest) {
  std::string cause =
      fault == json::ScanFault::kTooDeep ? "it is nested too deeply" : "it is not well-formed JSON";
  if (fault == json::ScanFault::kIncomplete) {
    if (rest.size() <= limits_.max_object_bytes) return;
    cause = fmt::format("it is larger than {} bytes", limits_.max_object_bytes);
  }
  if (state_ == State::kItem && rest.front() == '{') {
    skimmer_.emplace(ObjectSkimmer::Shape::kObject, std::move(cause));
  } else {
    error_ = Unreadable(cause);
  }
}

size_t ListDecoder::Skim(std::string_view bytes) {
  const size_t used = skimmer_->Feed(bytes);
  if (!skimmer_->done()) return used;
  // Without a name, any cached object that the list lacks might be this one.
  if (skimmer_->object().name.empty()) {
    error_ = Unreadable("an item has no name, and " + skimmer_->object().cause);
  } else {
    OnSkipped(skimmer_->object());
  }
  skimmer_.reset();
  state_ = State::kAfterItem;
  return used;
}

bool ListDecoder::Step(json::JsonScanner& scanner) {
  const auto go = [this](State next) {
    state_ = next;
    return true;
  };
  switch (state_) {
    case State::kStart:
      return scanner.Expect('{') && go(State::kMember);
    case State::kMember:
      return StepMember(scanner);
    case State::kAfterMember:
      return scanner.Accept(',') ? go(State::kMember) : scanner.Expect('}') && go(State::kDone);
    case State::kFirstItem:
      return go(scanner.Accept(']') ? State::kAfterMember : State::kItem);
    case State::kItem:
      return StepItem(scanner) && go(State::kAfterItem);
    case State::kAfterItem:
      return scanner.Accept(',') ? go(State::kItem)
                                 : scanner.Expect(']') && go(State::kAfterMember);
    case State::kDone:
      break;
  }
  return scanner.Fail(json::ScanFault::kMalformed);
}

bool ListDecoder::StepMember(json::JsonScanner& scanner) {
  std::string_view name;
  if (!scanner.Name(name)) return false;
  const bool is_items = name == R"("items")";
  if (is_items && scanner.Accept('[')) {
    has_items_ = true;
    state_ = State::kFirstItem;
    return true;
  }
  std::string_view text;
  if (!scanner.Value(text, 0)) return false;
  // A number may continue in the next piece.
  if (scanner.AtEnd()) return scanner.Fail(json::ScanFault::kIncomplete);
  if (is_items && text == "null") has_items_ = true;
  if (name == R"("metadata")") {
    const auto metadata = json::JsonView::Trusted(text);
    metadata_ = {metadata["resourceVersion"].String(), metadata["continue"].String()};
  }
  state_ = State::kAfterMember;
  return true;
}

bool ListDecoder::StepItem(json::JsonScanner& scanner) {
  const char* const start = scanner.position();
  if (scanner.Peek() != '{') return scanner.Fail(json::ScanFault::kMalformed);
  if (!ReadItem(scanner)) return false;
  if (static_cast<size_t>(scanner.position() - start) > limits_.max_object_bytes) {
    return scanner.Fail(json::ScanFault::kIncomplete);
  }
  return KeepItem() || scanner.Fail(json::ScanFault::kMalformed);
}

}  // namespace davit::wire
