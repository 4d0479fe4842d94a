// The host's inner loops, one at a time.
#include <benchmark/benchmark.h>
#include <rapidjson/reader.h>

#include "davit/testing/plugin_rig.h"
#include "host/cache/projection.h"
#include "host/cache/store.h"
#include "host/queue/work_queue.h"
#include "tests/bench/fixture.h"

namespace davit::bench {
namespace {

const cache::IndexPaths kByName = {cache::FieldPath{"metadata", "name"}};

cache::FieldSet CensusFields() {
  return {{"metadata", "labels"},
          {"metadata", "ownerReferences"},
          {"spec", "nodeName"},
          {"status", "phase"}};
}

template <typename Read>
void ReadPods(benchmark::State& state, Read read) {
  std::vector<std::string> pods;
  int64_t bytes = 0;
  for (int i = 0; i < kPodTemplates; ++i)
    bytes += std::ssize(pods.emplace_back(FixturePod(i).Dump()));
  while (state.KeepRunningBatch(kPodTemplates)) {
    for (const std::string& pod : pods) {
      if (!read(pod)) throw std::runtime_error("a Pod is malformed");
    }
  }
  state.SetBytesProcessed(state.iterations() / kPodTemplates * bytes);
}

void Project(benchmark::State& state, const cache::FieldSet& fields) {
  const cache::Projection projection(fields);
  std::string out;
  ReadPods(state, [&](const std::string& pod) {
    json::JsonScanner scanner(pod);
    out.clear();
    return projection.Apply(scanner, out);
  });
}
BENCHMARK_CAPTURE(Project, DeclaredFields, CensusFields());
BENCHMARK_CAPTURE(Project, WholePod, cache::FieldSet({cache::FieldPath()}));

// The yardstick for the host's scanner: the same checks, and nothing kept.
void RapidJsonSax(benchmark::State& state) {
  constexpr unsigned kFlags =
      rapidjson::kParseValidateEncodingFlag | rapidjson::kParseNumbersAsStringsFlag;
  rapidjson::Reader reader;
  rapidjson::BaseReaderHandler<> handler;
  ReadPods(state, [&](const std::string& pod) {
    rapidjson::StringStream stream(pod.c_str());
    return !reader.Parse<kFlags>(stream, handler).IsError();
  });
}
BENCHMARK(RapidJsonSax);

// Calls use(store, object) for each object in turn, in a store of state.range(0) with one index.
template <typename Use>
void UseStore(benchmark::State& state, Use use) {
  cache::Store store;
  store.AddIndex(kByName, store.BuildIndex(kByName));
  std::vector<cache::ObjectPtr> objects;
  for (int64_t i = 0; i < state.range(0); ++i) {
    const std::string json = R"({"metadata":{"name":"pod-)" + std::to_string(i) + R"("}})";
    const auto identity = cache::ObjectMeta::Of(json::JsonView::Trusted(json));
    store.Put(objects.emplace_back(std::make_shared<cache::Object>(identity, cache::Packed{json})));
  }
  constexpr size_t kStride = 7919;  // A prime, so that neighbours are not visited together.
  size_t at = 0;
  for ([[maybe_unused]] auto turn : state) {
    at = (at + kStride) % objects.size();
    benchmark::DoNotOptimize(use(store, objects[at]));
  }
}

void StoreGet(benchmark::State& state) {
  UseStore(state, [](auto& store, const auto& object) { return store.Get(object->key()); });
}
void StorePut(benchmark::State& state) {
  UseStore(state, [](auto& store, const auto& object) { return store.Put(object); });
}
void StoreLookup(benchmark::State& state) {
  UseStore(state, [](auto& store, const auto& object) {
    return store.Lookup(kByName, std::string(object->key()), "");
  });
}
BENCHMARK(StoreGet)->Arg(1000)->Arg(100'000);
BENCHMARK(StorePut)->Arg(1000)->Arg(100'000);
BENCHMARK(StoreLookup)->Arg(1000)->Arg(100'000);

void QueueAddTakeDone(benchmark::State& state) {
  queue::WorkQueue queue;
  const base::Clock& clock = base::SystemClock();
  const std::string key = "team-billing/checkout-7c9d8b6f5d-x2x9k";
  for ([[maybe_unused]] auto turn : state) {
    queue.Add(key, queue::Priority::kHigh, clock.Now());
    const queue::Item item = queue.TryTake(clock.Now()).value();
    queue.Done(item, {}, clock.Now());
  }
}
BENCHMARK(QueueAddTakeDone);

// One iteration is one call from a loaded plugin into the host.
void AbiCall(benchmark::State& state, const char* setting) {
  constexpr int kCalls = 1000;
  testing::PluginRig rig({.path = READER_PLUGIN, .config = {{setting, kCalls}}});
  const Key key = Key::Of(rig.Put(kPods, FixturePod(0)));
  while (state.KeepRunningBatch(kCalls)) {
    const testing::Outcome outcome = rig.Reconcile(key);
    if (outcome.status != DAVIT_OK) throw std::runtime_error(outcome.message);
  }
}
BENCHMARK_CAPTURE(AbiCall, Empty, "emptyCalls");
BENCHMARK_CAPTURE(AbiCall, CacheGet, "gets");

}  // namespace
}  // namespace davit::bench
