#include "host/kube/resource.h"

#include <utility>

#include "host/net/url.h"

namespace davit::kube {

bool IsPathSegment(std::string_view text) {
  return !text.empty() && text != "." && text != ".." &&
         text.find_first_of("/%") == std::string_view::npos;
}

Target Target::GroupVersion(const GroupVersionResource& resource) {
  Target target;
  target.AddSegment(resource.group.empty() ? "api" : "apis");
  target.AddSegment(resource.group);
  target.AddSegment(resource.version);
  return target;
}

Target::Target(const GroupVersionResource& resource, std::string_view name_space,
               std::string_view name, std::string_view subresource)
    : Target(GroupVersion(resource)) {
  if (!name_space.empty()) AddSegment("namespaces");
  AddSegment(name_space);
  AddSegment(resource.plural);
  AddSegment(name);
  AddSegment(subresource);
}

Target& Target::Query(std::string_view name, std::string_view value) {
  if (value.empty()) return *this;
  text_ += std::exchange(has_query_, true) ? '&' : '?';
  (text_.append(net::PercentEncode(name)) += '=') += net::PercentEncode(value);
  return *this;
}

void Target::AddSegment(std::string_view segment) {
  if (!segment.empty()) (text_ += '/') += net::PercentEncode(segment);
}

}  // namespace davit::kube
