#pragma once

#include <string>
#include <string_view>

#include "host/json/json_scanner.h"
#include "host/json/json_view.h"
#include "host/net/http.h"
#include "host/wire/object_skimmer.h"

namespace davit::wire {

enum class WatchEventType { kAdded, kModified, kDeleted, kBookmark, kError };

// Splits a watch's body into events, which may span several OnData calls.
class WatchDecoder : public net::BodySink {
 public:
  explicit WatchDecoder(size_t max_object_bytes = kMaxObjectBytes)
      : max_object_bytes_(max_object_bytes) {}

  bool OnData(std::string_view bytes) final;

  // Whether the stream held something that is no event, or stopped in the middle of one.
  bool broken() const { return malformed_ || !line_.empty() || skimmer_.has_value(); }

 protected:
  // Steps over an event's object and checks it, before OnEvent. An override can read it on the way.
  virtual bool ReadObject(json::JsonScanner& scanner) { return scanner.SkipValue(0); }
  // `object` is checked JSON, valid during the call. False ends the stream.
  virtual bool OnEvent(WatchEventType type, json::JsonView object) = 0;
  // An event whose object is too large, too deep or malformed.
  virtual bool OnSkipped(WatchEventType type, const SkippedObject& object) = 0;

 private:
  bool Decode(std::string_view line);
  bool SplitEvent(json::JsonScanner& scanner, json::JsonView& type, json::JsonView& object);
  bool FinishSkimming();

  size_t max_object_bytes_;
  std::string line_;
  std::optional<ObjectSkimmer> skimmer_;
  bool malformed_ = false;
};

}  // namespace davit::wire
