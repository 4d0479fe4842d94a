#pragma once

#include <compare>
#include <string>
#include <string_view>
#include <utility>

namespace davit::kube {

struct GroupVersionResource {
  std::string group;  // Empty for the core group.
  std::string version;
  std::string plural;

  // "v1" or "apps/v1".
  std::string ApiVersion() const { return group.empty() ? version : group + "/" + version; }
  // "pods" or "daemonsets.apps", as kubectl writes it.
  std::string FullName() const { return group.empty() ? plural : plural + "." + group; }

  auto operator<=>(const GroupVersionResource&) const = default;
};

// Whether `text` can be one step of a URL's path without changing the path's meaning.
bool IsPathSegment(std::string_view text);

// Builds a request's target. Every part is percent-encoded.
class Target {
 public:
  // /api/v1 or /apis/GROUP/VERSION.
  static Target GroupVersion(const GroupVersionResource& resource);
  // Empty parts are left out.
  Target(const GroupVersionResource& resource, std::string_view name_space,
         std::string_view name = {}, std::string_view subresource = {});

  // An empty value adds nothing.
  Target& Query(std::string_view name, std::string_view value);

  const std::string& str() const& { return text_; }
  std::string str() && { return std::move(text_); }

 private:
  Target() = default;
  void AddSegment(std::string_view segment);

  std::string text_;
  bool has_query_ = false;
};

}  // namespace davit::kube
