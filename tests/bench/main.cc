// Measures Davit's footprint and reaction times, beside kube-controller-manager where it has a
// peer.
#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <set>
#include <sstream>
#include <thread>

#include "host/observe/log.h"
#include "tests/bench/measure.h"
#include "tests/bench/sections.h"

namespace davit::bench {
namespace {

constexpr const char* kUsage = R"(Usage: davit-bench [OPTION...]

  --quick          A tenth of the objects, one round and short waits: shows that it all works.
  --only A,B       Of the sections pods, peaks, empty, reconciles, handover, replay, scaling,
                   watches, webhooks, history, reactions, faults, shards, edits.
  --from FILE      Take the other sections from that earlier bench.json; without --only, all.
  --output FOLDER  For bench.json and bench.svg. Default: the build folder.
  --write-docs     Put the figures into README.md and docs/.
  --keep           Load the Pods, print the kubeconfig and wait, for profiling.

The status is 0 if everything was measured, whether or not each target was met.
)";

struct Section {
  std::string_view name;
  void (*measure)(const Plan&, Figures&);
};

constexpr std::array<Section, 14> kSections = {{{"pods", MeasurePods},
                                                {"peaks", MeasurePeaks},
                                                {"empty", MeasureEmptyCluster},
                                                {"reconciles", MeasureReconciles},
                                                {"handover", MeasureHandover},
                                                {"replay", MeasureReplay},
                                                {"scaling", MeasureScaling},
                                                {"watches", MeasureWatches},
                                                {"webhooks", MeasureWebhooks},
                                                {"history", MeasureHistory},
                                                {"reactions", MeasureReactions},
                                                {"faults", MeasureFaults},
                                                {"shards", MeasureShards},
                                                {"edits", MeasureEditLoop}}};

struct Options {
  Plan plan;
  std::set<std::string, std::less<>> only;
  Json earlier;
  std::string output = testing::InstallPrefix();
  bool write_docs = false;

  bool Wants(const Section& section) const {
    return only.empty() ? earlier.IsNull() : only.contains(section.name);
  }
};

void AddSections(const std::string& list, Options& options) {
  std::istringstream names(list);
  for (std::string name; std::getline(names, name, ',');) {
    if (std::ranges::find(kSections, name, &Section::name) == kSections.end()) {
      throw std::invalid_argument("there is no section " + name);
    }
    options.only.insert(name);
  }
}

Json ReadResults(const std::string& path) {
  const Json results = Json::TryParse(testing::ReadFile(path)).value_or(nullptr);
  if (!results.Has("sections")) throw std::invalid_argument(path + " holds no results");
  return results;
}

Options ParseOptions(const Words& words) {
  Options options;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const auto value = [&] {
      if (++i == words.size()) throw std::invalid_argument(word + " needs a value");
      return words[i];
    };
    if (word == "--quick") {
      options.plan.quick = true;
    } else if (word == "--keep") {
      options.plan.keep = true;
    } else if (word == "--write-docs") {
      options.write_docs = true;
    } else if (word == "--only") {
      AddSections(value(), options);
    } else if (word == "--from") {
      options.earlier = ReadResults(value());
    } else if (word == "--output") {
      options.output = value();
    } else {
      throw std::invalid_argument("unknown option " + word);
    }
  }
  const bool partial = !options.only.empty() && options.earlier.IsNull();
  if (options.write_docs && (options.plan.quick || options.earlier["quick"].AsBool() || partial)) {
    throw std::invalid_argument("--write-docs needs every section at its full size");
  }
  return options;
}

std::string DescribeMachine() {
  utsname system{};
  uname(&system);
  const std::string cpus = testing::ReadFile("/proc/cpuinfo");
  std::string model = system.machine;
  if (const size_t at = cpus.find("model name"); at != std::string::npos) {
    const size_t start = cpus.find(": ", at) + 2;
    model = fmt::format("{} ({})", cpus.substr(start, cpus.find('\n', start) - start), model);
  }
  return fmt::format("{} cores of {}", std::thread::hardware_concurrency(), model);
}

std::string KubernetesVersion() {
  std::string line = testing::RunCommand({"kube-controller-manager", "--version"}).out;
  line.erase(0, line.find(' ') + 1);
  return line.substr(0, line.find_first_of("-+\n"));
}

// A section that fails keeps the figures that it got, and gains an "error".
Json Measure(const Section& section, const Plan& plan) {
  fmt::print(stderr, "Measuring {}...\n", section.name);
  const auto began = Clock::now();
  Json result = {{"name", section.name}};
  Figures figures;
  try {
    section.measure(plan, figures);
    fmt::print(stderr, "  took {:.0f} s\n", SecondsSince(began));
  } catch (const std::exception& error) {
    fmt::print(stderr, "  FAILED: {}\n", error.what());
    result.Set("error", error.what());
  }
  return result.Set("figures", figures.json());
}

int Run(const Options& options) {
  Json results = options.earlier;
  if (results.IsNull()) {
    results = {{"machine", DescribeMachine()}, {"kubernetes", KubernetesVersion()}};
  }
  results.Set("quick", options.plan.quick || results["quick"].AsBool());
  Json::Items& sections = results.Set("sections", Json::Array()).Edit("sections").EditItems();
  for (const Section& section : kSections) {
    if (options.Wants(section)) {
      sections.push_back(Measure(section, options.plan));
      continue;
    }
    for (const Json& earlier : options.earlier["sections"].items()) {
      if (earlier["name"] == section.name) sections.push_back(earlier);
    }
  }

  fmt::print("\n{}\n", AllTables(results));
  if (results["quick"].AsBool()) fmt::print("A quick run is too small to judge the targets by.\n");
  testing::WriteFile(options.output + "/bench.json", results.Dump() + "\n");
  testing::WriteFile(options.output + "/bench.svg", Chart(results));
  fmt::print("Wrote bench.json and bench.svg in {}\n", options.output);
  if (std::ranges::any_of(sections, [](const Json& section) { return section.Has("error"); })) {
    throw std::runtime_error("not everything could be measured");
  }
  if (options.write_docs) {
    if (sections.size() != kSections.size())
      throw std::runtime_error("the docs need every section");
    WriteDocs(results, DAVIT_SOURCE_DIR);
  }
  return 0;
}

}  // namespace
}  // namespace davit::bench

int main(int argc, char** argv) {
  davit::observe::SetLogLevel(davit::observe::LogLevel::kWarn);
  const davit::bench::Words words(argv + 1, argv + argc);
  if (std::ranges::count(words, "--help") > 0) {
    fmt::print("{}", davit::bench::kUsage);
    return 0;
  }
  try {
    return davit::bench::Run(davit::bench::ParseOptions(words));
  } catch (const std::invalid_argument& error) {
    fmt::print(stderr, "davit-bench: {}\n\n{}", error.what(), davit::bench::kUsage);
    return 2;
  } catch (const std::exception& error) {
    fmt::print(stderr, "davit-bench: {}\n", error.what());
    return 1;
  }
}
