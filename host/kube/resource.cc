#include "host/kube/resource.h"

#include "host/base/encoding.h"

namespace davit::kube {

bool IsPathSegment(std::string_view text) {
  return !text.empty() && text != "." && text != ".." &&
         text.find_first_of("/%") == std::string_view::npos;
}

Target Target::GroupVersion(const Resource& resource) {
  Target target;
  target.Step(resource.group.empty() ? "api" : "apis");
  target.Step(resource.group);
  target.Step(resource.version);
  return target;
}

Target::Target(const Resource& resource, std::string_view name_space, std::string_view name,
               std::string_view subresource)
    : Target(GroupVersion(resource)) {
  if (!name_space.empty()) Step("namespaces");
  Step(name_space);
  Step(resource.plural);
  Step(name);
  Step(subresource);
}

Target& Target::Query(std::string_view name, std::string_view value) {
  if (value.empty()) return *this;
  text_ += text_.find('?') == std::string::npos ? '?' : '&';
  text_.append(name).append("=").append(base::PercentEncode(value));
  return *this;
}

void Target::Step(std::string_view segment) {
  if (!segment.empty()) text_.append("/").append(base::PercentEncode(segment));
}

}  // namespace davit::kube
