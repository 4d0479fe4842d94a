#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "davit/json.h"

namespace davit::bench {

using Samples = std::vector<double>;

double Median(Samples samples);

// One measure of Davit and of kube-controller-manager, run by run.
struct Pair {
  Samples davit;
  Samples kcm;
};

// The figures of one section of the benchmark. Thread-safe.
class Figures {
 public:
  // The target is met if kube-controller-manager's median is at least `ratio` times Davit's.
  void Compare(const std::string& name, const std::string& unit, const Pair& pair,
               std::optional<double> ratio);
  // The target is met if the median is under `limit`.
  void Limit(const std::string& name, const std::string& unit, const Samples& samples,
             double limit);
  // A figure with no target.
  void Note(const std::string& name, const std::string& unit, const Samples& samples);

  Json json() const;

 private:
  void Add(Json figure, const std::string& name, const std::string& unit, const Samples& davit);

  mutable std::mutex mutex_;
  Json figures_ = Json::Array();
};

// These render results: {"machine", "kubernetes", "quick", "sections": [{"name", "figures"}]}.
// The tables are Markdown with aligned columns, so they also suit a terminal.
std::string AllTables(const Json& results);
std::string Chart(const Json& results);

// Replaces the marked blocks of README.md and docs/performance.md, and the chart that they show.
void WriteDocs(const Json& results, const std::string& source_folder);

}  // namespace davit::bench
