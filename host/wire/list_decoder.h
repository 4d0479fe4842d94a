#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "host/base/result.h"
#include "host/json/json_scanner.h"
#include "host/net/http.h"
#include "host/wire/object_skimmer.h"

namespace davit::wire {

struct ListMetadata {
  std::string resource_version;
  std::string continue_token;
};

// Reads one page of a list item by item, holding little more than one item at a time.
//
// The reader of an item also finds its end, so that each byte is visited once. An item that has not
// fully arrived is read again later from its start.
class ListDecoder : public net::BodySink {
 public:
  struct Limits {
    size_t max_object_bytes = kMaxObjectBytes;
    // How much to gather before reading, so that few items are read twice.
    size_t batch_bytes = size_t{192} << 10U;
  };

  explicit ListDecoder(Limits limits) : limits_(limits), wanted_(limits.batch_bytes) {}

  bool OnData(std::string_view bytes) final;
  // Call at the end of the body.
  base::Result<ListMetadata> Finish();

 protected:
  // Steps `scanner` over one object. It must not store it yet: it may be called again for the same
  // one.
  virtual bool ReadItem(json::JsonScanner& scanner) = 0;
  // Stores the item of the last ReadItem. False if that is not a Kubernetes object.
  virtual bool KeepItem() = 0;
  virtual void OnSkipped(const SkippedObject& object) = 0;

 private:
  enum class State { kStart, kMember, kAfterMember, kFirstItem, kItem, kAfterItem, kDone };

  void Drain();
  bool Step(json::JsonScanner& scanner);
  bool StepMember(json::JsonScanner& scanner);
  bool StepItem(json::JsonScanner& scanner);
  size_t Skim(std::string_view bytes);
  void HandleFault(json::ScanFault fault, std::string_view rest);

  Limits limits_;
  size_t wanted_;
  std::string buffer_;
  State state_ = State::kStart;
  std::optional<ObjectSkimmer> skimmer_;
  ListMetadata metadata_;
  bool has_items_ = false;
  std::optional<base::Error> error_;
};

}  // namespace davit::wire
