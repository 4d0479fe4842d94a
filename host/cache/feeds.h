// Carry the bodies of list and watch replies into an informer.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "host/cache/informer.h"
#include "host/kube/api_failure.h"
#include "host/kube/list_decoder.h"
#include "host/kube/watch_decoder.h"

namespace davit::cache {

class ListFeed final : public kube::ListDecoder {
 public:
  ListFeed(Informer& informer, Listing& listing, Limits limits = {})
      : ListDecoder(limits), informer_(informer), listing_(listing) {}

 private:
  bool ReadItem(base::JsonScanner& scanner) override {
    projected_.clear();
    return listing_.projection->Apply(scanner, projected_);
  }
  bool KeepItem() override { return informer_.AddToList(listing_, projected_); }
  void OnSkipped(const kube::SkippedObject& object) override {
    informer_.SkipInList(listing_, object);
  }

  Informer& informer_;
  Listing& listing_;
  std::string projected_;
};

// For a list of which only the resource version matters.
class DiscardingFeed final : public kube::ListDecoder {
 public:
  DiscardingFeed() : ListDecoder({}) {}

 private:
  bool ReadItem(base::JsonScanner& scanner) override { return scanner.SkipValue(0); }
  bool KeepItem() override { return true; }
  void OnSkipped(const kube::SkippedObject& /*object*/) override {}
};

class WatchFeed final : public kube::WatchDecoder {
 public:
  // `on_open` runs when the server accepts the watch.
  WatchFeed(Informer& informer, std::function<void()> on_open)
      : informer_(informer), on_open_(std::move(on_open)) {}

  void OnOpen() override {
    opened_ = true;
    on_open_();
  }

  bool opened() const { return opened_; }
  // What the server reported inside the stream.
  const std::optional<kube::ApiFailure>& failure() const { return failure_; }

 private:
  bool ReadObject(base::JsonScanner& scanner) override {
    projected_.clear();
    return informer_.projection().Apply(scanner, projected_);
  }

  bool OnEvent(kube::WatchEventType type, base::JsonView object) override {
    if (type == kube::WatchEventType::kError) {
      failure_ = kube::ApiFailure::FromStatus(object);
    } else if (type == kube::WatchEventType::kBookmark) {
      informer_.Bookmark(object["metadata"]["resourceVersion"].String());
    } else if (!informer_.ApplyProjected(type == kube::WatchEventType::kDeleted, projected_)) {
      failure_ = kube::ApiFailure{.message = "an event's object has no name"};
    }
    return !failure_;
  }

  bool OnSkipped(kube::WatchEventType type, const kube::SkippedObject& object) override {
    informer_.Skip(type == kube::WatchEventType::kDeleted, object);
    return true;
  }

  Informer& informer_;
  std::function<void()> on_open_;
  std::string projected_;
  bool opened_ = false;
  std::optional<kube::ApiFailure> failure_;
};

}  // namespace davit::cache
