#include "host/cli/rules.h"

#include <tuple>

namespace davit::cli {

std::vector<Rule> RulesOf(const std::set<plugin::ResourceAttributes>& accesses) {
  const auto subject = [](const Rule& rule) {
    return std::tie(rule.name_space, rule.group, rule.resource, rule.name);
  };
  std::vector<Rule> rules;
  for (const plugin::ResourceAttributes& access : accesses) {
    Rule rule{access.name_space, access.group, access.resource, access.name};
    if (!access.subresource.empty()) rule.resource += "/" + access.subresource;
    // The verb sorts last, so equal subjects are neighbours.
    if (rules.empty() || subject(rules.back()) != subject(rule)) rules.push_back(std::move(rule));
    rules.back().verbs.push_back(access.verb);
  }
  return rules;
}

}  // namespace davit::cli
