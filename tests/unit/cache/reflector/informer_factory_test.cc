#include "host/cache/reflector/informer_factory.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <condition_variable>
#include <functional>
#include <mutex>

#include "tests/support/eventually.h"
#include "tests/unit/cache/recorder.h"

namespace davit::cache {
namespace {

using namespace std::chrono_literals;
using test::Eventually;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;

// A server on which every collection holds the one object "a". A watch lasts until it is cancelled.
class FakeApi : public kube::Api {
 public:
  struct Calls {
    std::vector<std::string> targets;
    int open = 0;
  };

  base::Result<net::Response> Send(const net::Request& /*request*/,
                                   const net::CallOptions& /*options*/) override {
    return net::Response{200, {}, R"({"resources":[
        {"name":"pods","kind":"Pod","namespaced":true,"verbs":["list","watch"]},
        {"name":"nodes","kind":"Node","verbs":["list","watch"]}]})"};
  }

  base::Result<net::Response> Stream(const net::Request& request, const net::CallOptions& options,
                                     net::BodySink& sink) override {
    const bool watch = request.target.find("watch=1") != std::string::npos;
    std::unique_lock lock(mutex_);
    Calls& calls = watch ? watches_ : lists_;
    calls.targets.push_back(request.target);
    ++calls.open;
    sink.OnOpen();
    if (watch) {
      for (int sent = version_; Wait(lock, options, [&] { return version_ > sent; });) {
        sent = version_;
        sink.OnData(fmt::format("{{\"type\":\"MODIFIED\",\"object\":{}}}\n", Object()));
      }
    } else if (Wait(lock, options, [this] { return !lists_held_; })) {
      sink.OnData(fmt::format(R"({{"metadata":{{"resourceVersion":"{}"}},"items":[{}]}})", version_,
                              Object()));
    }
    --calls.open;
    if (options.cancel.stop_requested()) return base::Error{base::ErrorKind::kCancelled};
    return net::Response{200};
  }

  // Gives "a" the next resource version.
  void Modify() {
    const std::scoped_lock lock(mutex_);
    ++version_;
    changed_.notify_all();
  }

  void HoldLists(bool held) {
    const std::scoped_lock lock(mutex_);
    lists_held_ = held;
    changed_.notify_all();
  }

  Calls lists() const {
    const std::scoped_lock lock(mutex_);
    return lists_;
  }

  Calls watches() const {
    const std::scoped_lock lock(mutex_);
    return watches_;
  }

 private:
  // False if the call is cancelled first.
  bool Wait(std::unique_lock<std::mutex>& lock, const net::CallOptions& options,
            const std::function<bool()>& condition) {
    return changed_.wait(lock, options.cancel, condition);
  }

  std::string Object() const { return Pod("a", std::to_string(version_)); }

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  int version_ = 5;
  bool lists_held_ = false;
  Calls lists_;
  Calls watches_;
};

const WatchKey kPods = {{"", "v1", "pods"}};
const WatchKey kPodsInTeam = {{"", "v1", "pods"}, "team"};
const WatchKey kNodes = {{"", "v1", "nodes"}};
const FieldPath kNodeName = {"spec", "nodeName"};

class Subscriber {
 public:
  Subscriber(InformerFactory& factory, const WatchKey& key, FieldSet fields)
      : subscription_(factory.InformerFor(key), {"test", std::move(fields)}, recorder_) {}

  bool synced() const { return subscription_.status().synced; }

  // Waits until it is synced, and holds "a" at `version`.
  [[nodiscard]] bool Reaches(const std::string& version) const {
    return Eventually([&] {
      return synced() && Describe(subscription_.Get("a", View::kStored)) == "a@" + version;
    });
  }

  std::string NodeName() const {
    std::string unpacked;
    return subscription_.Get("a", View::kStored)->Json(unpacked)["spec"]["nodeName"].String();
  }

 private:
  Recorder recorder_;
  Subscription subscription_;
};

class InformerFactoryTest : public ::testing::Test {
 protected:
  std::unique_ptr<Subscriber> Subscribe(const WatchKey& key, FieldSet fields = {}) {
    return std::make_unique<Subscriber>(factory_, key, std::move(fields));
  }

  void Sync() { EXPECT_TRUE(factory_.Sync()); }

  const std::shared_ptr<FakeApi> api_ = std::make_shared<FakeApi>();
  InformerFactory factory_{api_, base::SystemClock(), {}};
};

TEST_F(InformerFactoryTest, OnlyEqualKeysShareAnInformer) {
  const auto pods = factory_.InformerFor(kPods);

  EXPECT_EQ(factory_.InformerFor(kPods), pods);
  EXPECT_NE(factory_.InformerFor(kPodsInTeam), pods);
  EXPECT_NE(factory_.InformerFor(kNodes), pods);
  EXPECT_THAT(factory_.statuses(), SizeIs(3));
}

TEST_F(InformerFactoryTest, SubscribersThatArriveTogetherShareOneListAndOneWatch) {
  const auto narrow = Subscribe(kPods);
  const auto wide = Subscribe(kPods, {kNodeName});
  Sync();
  ASSERT_TRUE(wide->Reaches("5"));
  EXPECT_EQ(wide->NodeName(), "n1");

  api_->Modify();

  EXPECT_TRUE(narrow->Reaches("6"));
  EXPECT_TRUE(wide->Reaches("6"));
  EXPECT_THAT(api_->lists().targets, SizeIs(1));
  EXPECT_THAT(api_->watches().targets, SizeIs(1));
}

TEST_F(InformerFactoryTest, SyncStopsAnInformerWhenItsLastSubscriberHasGone) {
  auto first = Subscribe(kPods);
  auto second = Subscribe(kPods);
  Sync();
  ASSERT_TRUE(first->Reaches("5"));

  first.reset();
  Sync();
  api_->Modify();
  EXPECT_TRUE(second->Reaches("6"));

  second.reset();
  Sync();
  EXPECT_EQ(api_->watches().open, 0);
  EXPECT_THAT(factory_.statuses(), IsEmpty());
}

TEST_F(InformerFactoryTest, ASubscriberThatIsReplacedBetweenSyncsCostsNoList) {
  auto subscriber = Subscribe(kPods);
  Sync();
  ASSERT_TRUE(subscriber->Reaches("5"));

  subscriber.reset();
  subscriber = Subscribe(kPods);
  Sync();
  api_->Modify();

  EXPECT_TRUE(subscriber->Reaches("6"));
  EXPECT_THAT(api_->lists().targets, SizeIs(1));
}

TEST_F(InformerFactoryTest, OnlyTheSoleInformerOfAResourceMayListStale) {
  const auto pods = Subscribe(kPods);
  const auto team = Subscribe(kPodsInTeam);
  const auto nodes = Subscribe(kNodes);

  Sync();

  ASSERT_TRUE(pods->Reaches("5") && team->Reaches("5") && nodes->Reaches("5"));
  EXPECT_THAT(
      api_->lists().targets,
      UnorderedElementsAre("/api/v1/pods?limit=500", "/api/v1/namespaces/team/pods?limit=500",
                           "/api/v1/nodes?limit=500&resourceVersion=0"));
}

TEST_F(InformerFactoryTest, AnInformerThatStartsAfterTheFirstSyncListsConsistently) {
  Sync();
  const auto nodes = Subscribe(kNodes);

  Sync();

  ASSERT_TRUE(nodes->Reaches("5"));
  EXPECT_THAT(api_->lists().targets, ElementsAre("/api/v1/nodes?limit=500"));
}

// A subscriber needs more fields than the informer has, and the list for them has not answered yet.
class WiderListThreadTest : public InformerFactoryTest {
 protected:
  void SetUp() override {
    Sync();
    ASSERT_TRUE(narrow_->Reaches("5"));
    api_->HoldLists(true);
    wide_ = Subscribe(kPods, {kNodeName});
    Sync();
    ASSERT_TRUE(Eventually([&] { return api_->lists().open == 1; }));
  }

  const std::unique_ptr<Subscriber> narrow_ = Subscribe(kPods);
  std::unique_ptr<Subscriber> wide_;
};

TEST_F(WiderListThreadTest, TheWatchGoesOnMeanwhileAndThenResumesWithTheNewFields) {
  api_->Modify();
  ASSERT_TRUE(narrow_->Reaches("6"));
  EXPECT_FALSE(wide_->synced());
  EXPECT_THAT(api_->watches().targets, SizeIs(1));

  api_->HoldLists(false);
  ASSERT_TRUE(wide_->Reaches("6"));
  ASSERT_TRUE(Eventually([&] { return api_->watches().targets.size() == 2; }));
  EXPECT_THAT(api_->watches().targets.back(), HasSubstr("resourceVersion=6&"));

  api_->Modify();
  ASSERT_TRUE(wide_->Reaches("7"));
  EXPECT_EQ(wide_->NodeName(), "n1");
  EXPECT_THAT(api_->lists().targets,
              ElementsAre(HasSubstr("resourceVersion=0"), "/api/v1/pods?limit=500"));
}

TEST_F(WiderListThreadTest, SyncCancelsTheListWhenItsSubscriberHasGone) {
  wide_.reset();
  Sync();

  EXPECT_EQ(api_->lists().open, 0);
  api_->Modify();
  EXPECT_TRUE(narrow_->Reaches("6"));
  EXPECT_THAT(api_->watches().targets, SizeIs(1));
}

}  // namespace
}  // namespace davit::cache
