#include "tests/bench/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "davit/testing/scratch.h"

namespace davit::bench {
namespace {

using Row = std::vector<std::string>;

Json Summary(const Samples& samples) {
  return {{"median", Median(samples)},
          {"min", std::ranges::min(samples)},
          {"max", std::ranges::max(samples)},
          {"samples", Json::ArrayOf(samples)}};
}

// Three significant digits, and never an exponent.
std::string Number(const Json& number) {
  const double value = number.AsDouble();
  return std::abs(value) >= 100 || std::abs(value) < 0.001 ? fmt::format("{:.0f}", value)
                                                           : fmt::format("{:.3g}", value);
}

std::string Quantity(const Json& number, const Json& unit) {
  const std::string& text = unit.AsString();
  return Number(number) + (text.empty() || text == "×" || text == "%" ? "" : " ") + text;
}

std::string WithSpread(const Json& summary, const Json& unit) {
  std::string median = Quantity(summary["median"], unit);
  if (summary["samples"].size() < 2) return median;
  return fmt::format("{} ({} to {})", median, Number(summary["min"]), Number(summary["max"]));
}

std::string Verdict(const Json& figure) {
  if (!figure.Has("met")) return "";
  return figure["met"].AsBool() ? "met" : "MISSED";
}

std::vector<Json> Select(const Json& results, bool compared) {
  std::vector<Json> figures;
  for (const Json& section : results["sections"].items()) {
    for (const Json& figure : section["figures"].items()) {
      if (figure.Has("kcm") == compared) figures.push_back(figure);
    }
  }
  return figures;
}

// The comparisons that can stand without an explanation. The handover cannot, since
// kube-controller-manager does not release its Lease.
std::vector<Json> HeadlineFigures(Json results) {
  std::erase_if(results.Edit("sections").EditItems(),
                [](const Json& section) { return section["name"] == "handover"; });
  return Select(results, true);
}

std::string Table(std::vector<Row> rows) {
  if (rows.size() == 1) return "";
  std::vector<size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  Row rule;
  for (const size_t width : widths) rule.emplace_back(width, '-');
  rows.insert(rows.begin() + 1, rule);
  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) text += fmt::format("| {:<{}} ", row[i], widths[i]);
    text += "|\n";
  }
  return text;
}

std::vector<Row> ComparisonRows(const Json& results) {
  std::vector<Row> rows = {{"Measure", "KCM", "Davit", "KCM / Davit", "At least", "Result"}};
  for (const Json& figure : Select(results, true)) {
    rows.push_back({figure["name"].AsString(), WithSpread(figure["kcm"], figure["unit"]),
                    WithSpread(figure["davit"], figure["unit"]), Quantity(figure["ratio"], "×"),
                    figure.Has("leastRatio") ? Quantity(figure["leastRatio"], "×") : "",
                    Verdict(figure)});
  }
  return rows;
}

std::vector<Row> LimitRows(const Json& results) {
  std::vector<Row> rows = {{"Measure", "Davit", "Target", "Result"}};
  for (const Json& figure : Select(results, false)) {
    const Json& unit = figure["unit"];
    rows.push_back({figure["name"].AsString(), WithSpread(figure["davit"], unit),
                    figure.Has("limit") ? "under " + Quantity(figure["limit"], unit) : "",
                    Verdict(figure)});
  }
  return rows;
}

// The last two columns of each table are the target and whether it was met.
std::string Tables(const Json& results, bool with_targets) {
  std::string text = fmt::format("Measured on {}, with Kubernetes {}.\n",
                                 results["machine"].AsString(), results["kubernetes"].AsString());
  for (std::vector<Row> rows : {ComparisonRows(results), LimitRows(results)}) {
    if (!with_targets) {
      for (Row& row : rows) row.resize(row.size() - 2);
    }
    text += "\n" + Table(std::move(rows));
  }
  return text;
}

std::string Headline(const Json& results) {
  std::vector<Row> rows = {{"Measure", "kube-controller-manager", "Davit"}};
  for (const Json& figure : HeadlineFigures(results)) {
    rows.push_back({figure["name"].AsString(), Quantity(figure.At("kcm.median"), figure["unit"]),
                    Quantity(figure.At("davit.median"), figure["unit"])});
  }
  return Table(rows);
}

constexpr int kBarsLeft = 330;
constexpr int kLongestBar = 340;
constexpr const char* kKcmColour = "#9aa4b2";
constexpr const char* kDavitColour = "#0b6bcb";

std::string Bar(int x, int y, double width, const char* colour, const std::string& label) {
  return fmt::format(
      "<rect x='{}' y='{}' width='{:.1f}' height='13' fill='{}'/><text x='{:.1f}' "
      "y='{}'>{}</text>\n",
      x, y, width, colour, x + width + 6, y + 11, label);
}

// Each pair of bars has a scale of its own.
std::string ChartRow(const Json& figure, int y) {
  const Json& kcm = figure.At("kcm.median");
  const Json& davit = figure.At("davit.median");
  const double scale = kLongestBar / std::max(kcm.AsDouble(), davit.AsDouble());
  return fmt::format("<text x='{}' y='{}' text-anchor='end'>{}</text>\n", kBarsLeft - 10, y + 18,
                     figure["name"].AsString()) +
         Bar(kBarsLeft, y, kcm.AsDouble() * scale, kKcmColour, Quantity(kcm, figure["unit"])) +
         Bar(kBarsLeft, y + 15, davit.AsDouble() * scale, kDavitColour,
             Quantity(davit, figure["unit"]));
}

void ReplaceBlock(const std::string& path, const std::string& content) {
  constexpr std::string_view kBegin = "<!-- Written by ./dev bench --write-docs -->\n";
  std::string text = testing::ReadFile(path);
  const size_t begin = text.find(kBegin);
  const size_t end = text.find("<!-- End of the figures -->", begin);
  if (end == std::string::npos) throw std::runtime_error(path + " has no block for the figures");
  const size_t inside = begin + kBegin.size();
  testing::WriteFile(path, text.replace(inside, end - inside, "\n" + content + "\n"));
}

}  // namespace

double Median(Samples samples) {
  if (samples.empty()) throw std::runtime_error("a figure has no samples");
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

void Figures::Compare(const std::string& name, const std::string& unit, const Pair& pair,
                      std::optional<double> ratio) {
  const double found = Median(pair.kcm) / Median(pair.davit);
  Json figure = {{"kcm", Summary(pair.kcm)}, {"ratio", found}};
  if (ratio) figure.Merge({{"leastRatio", *ratio}, {"met", found >= *ratio}});
  Add(std::move(figure), name, unit, pair.davit);
}

void Figures::Limit(const std::string& name, const std::string& unit, const Samples& samples,
                    double limit) {
  Add({{"limit", limit}, {"met", Median(samples) < limit}}, name, unit, samples);
}

void Figures::Note(const std::string& name, const std::string& unit, const Samples& samples) {
  Add(Json::Object(), name, unit, samples);
}

void Figures::Add(Json figure, const std::string& name, const std::string& unit,
                  const Samples& davit) {
  figure.Merge({{"name", name}, {"unit", unit}, {"davit", Summary(davit)}});
  const std::scoped_lock lock(mutex_);
  figures_.Append(std::move(figure));
}

Json Figures::json() const {
  const std::scoped_lock lock(mutex_);
  return figures_;
}

std::string AllTables(const Json& results) { return Tables(results, /*with_targets=*/true); }

std::string Chart(const Json& results) {
  std::string body = Bar(kBarsLeft, 12, 13, kKcmColour, "kube-controller-manager") +
                     Bar(kBarsLeft + 190, 12, 13, kDavitColour, "Davit (shorter is better)");
  int y = 44;
  for (const Json& figure : HeadlineFigures(results)) {
    body += ChartRow(figure, y);
    y += 40;
  }
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='750' height='{0}' viewBox='0 0 750 {0}' "
      "font-family='sans-serif' font-size='12' fill='#1f2328'>\n"
      "<rect width='100%' height='100%' rx='6' fill='#fff'/>\n{1}</svg>\n",
      y, body);
}

void WriteDocs(const Json& results, const std::string& source_folder) {
  ReplaceBlock(source_folder + "/README.md", Headline(results));
  ReplaceBlock(source_folder + "/docs/performance.md", Tables(results, /*with_targets=*/false));
  testing::WriteFile(source_folder + "/docs/performance.svg", Chart(results));
  testing::WriteFile(source_folder + "/docs/performance.json", results.Dump() + "\n");
}

}  // namespace davit::bench
