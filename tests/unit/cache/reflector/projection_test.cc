#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <rapidjson/document.h>

#include <algorithm>

#include "host/cache/reflector/sinks.h"
#include "host/cache/subscription.h"
#include "tests/support/json_generator.h"
#include "tests/unit/cache/recorder.h"

namespace davit::cache {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Paths = std::vector<FieldPath>;

Paths After(const Paths& paths, std::string_view step) {
  Paths rest;
  for (const FieldPath& path : paths) {
    if (path.front() == step) rest.emplace_back(path.begin() + 1, path.end());
  }
  return rest;
}

// The projection's rules, on a tree. False if nothing of `value` is kept.
bool Prune(rapidjson::Value& value, const Paths& paths) {
  if (std::find(paths.begin(), paths.end(), FieldPath()) != paths.end()) return true;
  const Paths each = After(paths, "*");
  if (value.IsArray() && !each.empty()) {
    for (rapidjson::Value& element : value.GetArray()) {
      if (!Prune(element, each)) element.SetNull();
    }
    return true;
  }
  if (!value.IsObject() || each.size() == paths.size()) return false;
  for (auto member = value.MemberBegin(); member != value.MemberEnd();) {
    const bool kept = Prune(member->value, After(paths, member->name.GetString()));
    member = kept ? member + 1 : value.EraseMember(member);
  }
  return true;
}

rapidjson::Document Tree(std::string_view json) {
  rapidjson::Document tree;
  tree.Parse(json.data(), json.size());
  return tree;
}

FieldSet AnyFields(Paths& paths) {
  FieldSet fields;
  for (int count = test::AnyBelow(4); count > 0; --count) {
    FieldPath path = {test::AnyOf({"a", "b"})};
    for (int steps = test::AnyBelow(3); steps > 0; --steps)
      path.push_back(test::AnyOf({"a", "b", "*"}));
    fields.Add(path);
    paths.push_back(path);
  }
  return fields;
}

std::string AnyObject(int number) {
  return "{" + test::AnyMembers(3) + R"("metadata":{"name":"n)" + std::to_string(number) + "\"}}";
}

std::string Project(const FieldSet& fields, std::string_view json) {
  std::string out;
  Projection(fields).Apply(json::JsonView::Trusted(json), out);
  return out;
}

void AssertHolds(const Cache& cache, const std::vector<std::string>& objects, const Paths& paths) {
  const auto stored = cache.subscription.List({}, View::kStored);
  RC_ASSERT(stored.size() == objects.size());
  for (size_t i = 0; i < objects.size(); ++i) {
    rapidjson::Document expected = Tree(objects[i]);
    Prune(expected, paths);
    std::string scratch;
    RC_ASSERT(static_cast<bool>(Tree(stored[i]->Json(scratch).text()) == expected));
  }
}

RC_GTEST_PROP(ProjectionTest, OfAListCutAnywhereEqualsThatOfItsTree, ()) {
  Paths paths = {{"metadata"}};
  Cache cache(AnyFields(paths));
  std::vector<std::string> objects;
  std::string items;
  for (int i = test::AnyBelow(4); i > 0; --i) {
    objects.push_back(AnyObject(static_cast<int>(objects.size())));
    items += (items.empty() ? "" : ",") + test::AnySpace() + objects.back();
  }
  const std::string metadata = R"("metadata":{"resourceVersion":"7","continue":"next"})";
  const std::string list = R"("items":[)" + items + "]";
  const std::string body = test::AnyBelow(2) == 0 ? "{" + metadata + R"(,"n":12,)" + list + "}\n"
                                                  : "{" + list + "," + metadata + "}";
  Listing listing = cache.informer->BeginList();
  ListSink sink(*cache.informer, listing, {.batch_bytes = 1});
  test::FeedInPieces(body, sink);
  const auto page = sink.Finish();
  RC_ASSERT(page && page->resource_version == "7" && page->continue_token == "next");
  cache.informer->FinishList(std::move(listing));
  AssertHolds(cache, objects, paths);
}

RC_GTEST_PROP(ProjectionTest, OfAWatchCutAnywhereEqualsThatOfItsTree, ()) {
  Paths paths = {{"metadata"}};
  Cache cache(AnyFields(paths));
  cache.List("1", {});
  const std::vector<std::string> objects = {AnyObject(0), AnyObject(1)};
  WatchSink sink(*cache.informer, [] {});
  test::FeedInPieces(R"({"type":"ADDED","object":)" + objects[0] + "}\n" + R"({"object":)" +
                         objects[1] + R"(,"type":"MODIFIED"})" + "\n",
                     sink);
  RC_ASSERT(!sink.broken());
  AssertHolds(cache, objects, paths);
}

RC_GTEST_PROP(ProjectionTest, ShowsAPluginTheSameWhateverElseIsStored, ()) {
  Paths ignored;
  const FieldSet own = AnyFields(ignored);
  FieldSet shared = AnyFields(ignored);
  shared.Add(own);
  const std::string object = AnyObject(0);
  RC_ASSERT(
      static_cast<bool>(Tree(Project(own, Project(shared, object))) == Tree(Project(own, object))));
}

RC_GTEST_PROP(ProjectionTest, LeavesAnObjectOfItsOwnShapeAsItIs, ()) {
  Paths ignored;
  const Projection first(AnyFields(ignored));
  const Projection other(AnyFields(ignored));
  RC_PRE(first.shape() != Shape::kUnknown);
  RC_ASSERT(Projection(first.fields()).shape() == first.shape());
  RC_ASSERT((other.shape() == first.shape()) == (other.fields() == first.fields()));
  std::string once;
  std::string twice;
  first.Apply(json::JsonView::Trusted(AnyObject(0)), once);
  first.Apply(json::JsonView::Trusted(once), twice);
  RC_ASSERT(twice == once);
}

TEST(ProjectionTest, KeepsManagedFieldsOnlyOnRequest) {
  const std::string object =
      R"({"kind":"K","metadata":{"name":"n","managedFields":[{"a":1,"b":2}],"x":1},"spec":1})";
  EXPECT_EQ(Project({}, object), R"({"metadata":{"name":"n"}})");
  EXPECT_EQ(Project({FieldPath()}, object), R"({"metadata":{"name":"n","x":1},"spec":1})");
  EXPECT_EQ(Project({{"metadata"}, {"metadata", "managedFields", "*", "b"}}, object),
            R"({"metadata":{"name":"n","managedFields":[{"b":2}],"x":1}})");
  EXPECT_FALSE(FieldSet{FieldPath()}.Covers(FieldPath{"metadata", "managedFields"}));
}

std::vector<std::string> Unreadable() {
  return {'"' + std::string(2000, 'x') + '"', std::string(300, '[') + std::string(300, ']'),
          "nope"};
}

std::string WithData(const std::string& data) {
  return R"({"data":)" + data + R"(,"metadata":{"labels":{"name":"no"},"name":"a","uid":"a"}})";
}

TEST(ListDecoderTest, SkipsAnUnreadableObjectWithoutTakingItForDeleted) {
  for (const std::string& data : Unreadable()) {
    Cache cache;
    cache.List("1", {Pod("a", "1"), Pod("gone", "1")});
    cache.recorder.Take();
    Listing listing = cache.informer->BeginList();
    ListSink sink(*cache.informer, listing, {.max_object_bytes = 1000, .batch_bytes = 1});
    for (const char c : R"({"items":[)" + WithData(data) + "," + Pod("b", "2") + "]}") {
      sink.OnData({&c, 1});
    }
    ASSERT_TRUE(sink.Finish());
    cache.informer->FinishList(std::move(listing));
    EXPECT_THAT(cache.recorder.Take(), ElementsAre("delete gone@1", "add b@2"));
    EXPECT_EQ(cache.informer->status().counters.skipped_objects, 1);
  }
}

TEST(WatchDecoderTest, SkipsAnUnreadableUpdateButHonoursItsDelete) {
  std::vector<std::string> cases = Unreadable();
  cases[0] = '"' + std::string(wire::kMaxObjectBytes, 'x') + '"';
  for (const std::string& data : cases) {
    Cache cache;
    cache.List("1", {Pod("a", "1")});
    cache.recorder.Take();
    WatchSink sink(*cache.informer, [] {});
    EXPECT_TRUE(sink.OnData(R"({"type":"MODIFIED","object":)" + WithData(data) + "}\n"));
    EXPECT_EQ(cache.informer->status().objects, 1);
    EXPECT_TRUE(sink.OnData(R"({"type":"DELETED","object":)" + WithData(data) + "}\n"));
    EXPECT_THAT(cache.recorder.Take(), ElementsAre("delete a@1"));
  }
}

TEST(ListDecoderTest, RefusesWhatIsNotAWholeList) {
  for (const char* body :
       {"", "<html>", R"({"items":[{"metadata":{"name":"a"}})", R"({"kind":"Status"})",
        R"({"items":[1]})", R"({"items":[{}]})", R"({"items":[]}x)"}) {
    Cache cache;
    Listing listing = cache.informer->BeginList();
    ListSink sink(*cache.informer, listing);
    sink.OnData(body);
    const auto page = sink.Finish();
    ASSERT_FALSE(page) << body;
    EXPECT_THAT(page.error().message, HasSubstr("not a readable list"));
  }
  DiscardingSink sink;
  sink.OnData(R"({"items":null})");
  EXPECT_TRUE(sink.Finish());
}

}  // namespace
}  // namespace davit::cache
