#include "host/kube/resource.h"

#include <algorithm>
#include <utility>

#include "host/net/url.h"

namespace davit::kube {

bool IsPathSegment(std::string_view text) {
  return !text.empty() && text != "." && text != ".." &&
         std::ranges::none_of(text, [](char c) { return c == '/' || c == '%'; });
}

Target Target::GroupVersion(const GroupVersionResource& resource) {
  constexpr size_t kUsualBytes = 200;
  Target target;
  target.text_.reserve(kUsualBytes);
  target.Step(resource.group.empty() ? "api" : "apis");
  target.Step(resource.group);
  target.Step(resource.version);
  return target;
}

Target::Target(const GroupVersionResource& resource, std::string_view name_space,
               std::string_view name, std::string_view subresource)
    : Target(GroupVersion(resource)) {
  if (!name_space.empty()) Step("namespaces");
  Step(name_space);
  Step(resource.plural);
  Step(name);
  Step(subresource);
}

Target& Target::Query(std::string_view name, std::string_view value) {
  if (value.empty()) return *this;
  text_ += std::exchange(has_query_, true) ? '&' : '?';
  (text_.append(name) += '=') += net::PercentEncode(value);
  return *this;
}

void Target::Step(std::string_view segment) {
  if (!segment.empty()) (text_ += '/') += net::PercentEncode(segment);
}

}  // namespace davit::kube
