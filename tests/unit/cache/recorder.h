#pragma once

#include <fmt/core.h>

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "host/cache/subscription.h"
#include "tests/support/fake_clock.h"

namespace davit::cache {

// Its uid is its name, unless given.
inline std::string Pod(std::string_view name, std::string_view version,
                       std::string_view node = "n1", std::string_view uid = "") {
  return fmt::format(R"({{"metadata":{{"name":"{}","uid":"{}","resourceVersion":"{}"}},)"
                     R"("spec":{{"nodeName":"{}"}}}})",
                     name, uid.empty() ? name : uid, version, node);
}

inline std::string Describe(const ObjectPtr& object) {
  return object ? fmt::format("{}@{}", object->key(), object->version()) : "none";
}

class Recorder : public Listener {
 public:
  void OnChange(const Change& change, const std::string& /*kind*/) override {
    constexpr std::array kTypes = {"add", "update", "delete"};
    heard_.push_back(fmt::format("{} {}{}", kTypes.at(static_cast<size_t>(change.type)),
                                 Describe(change.object), change.rewound ? " rewound" : ""));
  }
  void OnStatusChanged() override {}

  std::vector<std::string> Take() { return std::exchange(heard_, {}); }

 private:
  std::vector<std::string> heard_;
};

// An informer that a test feeds by hand, with one subscriber.
struct Cache {
  explicit Cache(FieldSet fields = {}, std::vector<IndexPaths> indexes = {},
                 const WatchKey& key = {{"", "v1", "pods"}})
      : informer(std::make_shared<Informer>(key, clock)),
        subscription(informer, {"test", std::move(fields), std::move(indexes)}, recorder) {}

  void Finish(Listing listing, const std::string& version,
              const std::vector<std::string>& objects) const {
    for (const std::string& object : objects) {
      std::string projected;
      listing.projection->Apply(json::JsonView::Trusted(object), projected);
      informer->AddToList(listing, projected);
    }
    listing.version = version;
    informer->FinishList(std::move(listing));
    informer->SetProblem({});
  }
  void List(const std::string& version, const std::vector<std::string>& objects) const {
    Finish(informer->BeginList(), version, objects);
  }
  void Put(const std::string& object) const {
    informer->Apply(false, json::JsonView::Trusted(object));
  }
  void Delete(const std::string& object) const {
    informer->Apply(true, json::JsonView::Trusted(object));
  }

  test::FakeClock clock;
  Recorder recorder;
  std::shared_ptr<Informer> informer;
  Subscription subscription;
};

}  // namespace davit::cache
