// Decoders that apply the bodies of list and watch replies to an informer.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "host/cache/informer.h"
#include "host/kube/api_error.h"
#include "host/kube/resource_version.h"
#include "host/wire/list_decoder.h"
#include "host/wire/watch_decoder.h"

namespace davit::cache {

class ListSink final : public wire::ListDecoder {
 public:
  ListSink(Informer& informer, Listing& listing, Limits limits = {})
      : ListDecoder(limits), informer_(informer), listing_(listing) {}

 private:
  bool ReadItem(json::JsonScanner& scanner) override {
    projected_.clear();
    return listing_.projection->Apply(scanner, projected_);
  }
  bool KeepItem() override { return informer_.AddToList(listing_, projected_); }
  void OnSkipped(const wire::SkippedObject& object) override {
    informer_.SkipInList(listing_, object);
  }

  Informer& informer_;
  Listing& listing_;
  std::string projected_;
};

// For a list of which only the resource version matters.
class DiscardingSink final : public wire::ListDecoder {
 public:
  DiscardingSink() : ListDecoder({}) {}

 private:
  bool ReadItem(json::JsonScanner& scanner) override { return scanner.SkipValue(0); }
  bool KeepItem() override { return true; }
  void OnSkipped(const wire::SkippedObject& /*object*/) override {}
};

class WatchSink final : public wire::WatchDecoder {
 public:
  // `on_open` runs when the server accepts the watch.
  WatchSink(Informer& informer, std::function<void()> on_open)
      : informer_(informer), on_open_(std::move(on_open)) {}

  void OnOpen() override { on_open_(); }

  // What the server reported inside the stream.
  const std::optional<base::Error>& failure() const { return failure_; }

 private:
  bool ReadObject(json::JsonScanner& scanner) override {
    projected_.clear();
    return informer_.projection().Apply(scanner, projected_);
  }

  bool OnEvent(wire::WatchEventType type, json::JsonView object) override {
    if (type == wire::WatchEventType::kError) {
      failure_ = kube::ErrorFromStatus(object);
    } else if (type == wire::WatchEventType::kBookmark) {
      informer_.Bookmark(object["metadata"]["resourceVersion"].String());
    } else if (!informer_.ApplyProjected(type == wire::WatchEventType::kDeleted, projected_)) {
      failure_ = base::Error{.message = "an event's object has no name"};
    }
    return !failure_;
  }

  bool OnSkipped(wire::WatchEventType type, const wire::SkippedObject& object) override {
    informer_.Skip(type == wire::WatchEventType::kDeleted, object);
    return true;
  }

  Informer& informer_;
  std::function<void()> on_open_;
  std::string projected_;
  std::optional<base::Error> failure_;
};

// Applies the events that followed a list to that list, until it has reached `version`.
class CatchUpSink final : public wire::WatchDecoder {
 public:
  CatchUpSink(Listing& listing, std::string version)
      : listing_(listing), version_(std::move(version)) {}

  // False, with the list unchanged, if the stream ended too early.
  bool Finish() {
    if (!reached_) return false;
    std::erase_if(listing_.objects,
                  [&](const ObjectPtr& object) { return changed_.contains(object->key()); });
    for (const auto& [key, object] : changed_) {
      if (object) listing_.objects.push_back(object);
    }
    listing_.version = version_;
    return true;
  }

 private:
  bool OnEvent(wire::WatchEventType type, json::JsonView json) override {
    if (type == wire::WatchEventType::kError) return false;
    const ObjectMeta meta = ObjectMeta::Of(json);
    if (type != wire::WatchEventType::kBookmark && !kube::VersionBefore(version_, meta.version)) {
      std::string projected;
      listing_.projection->Apply(json, projected);
      changed_[meta.key] =
          type == wire::WatchEventType::kDeleted ? nullptr : listing_.NewObject(projected);
    }
    return ContinueAfter(meta.version);
  }

  bool OnSkipped(wire::WatchEventType type, const wire::SkippedObject& object) override {
    if (type == wire::WatchEventType::kDeleted) {
      changed_[MakeKey(object.name_space, object.name)] = nullptr;
    }
    return ContinueAfter(object.resource_version);
  }

  bool ContinueAfter(std::string_view version) {
    reached_ = kube::VersionReached(version, version_);
    return !reached_;
  }

  Listing& listing_;
  const std::string version_;
  std::map<std::string, ObjectPtr, std::less<>> changed_;  // Null if deleted.
  bool reached_ = false;
};

}  // namespace davit::cache
