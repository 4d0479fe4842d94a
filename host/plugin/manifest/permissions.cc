#include "host/plugin/manifest/permissions.h"

#include <fmt/core.h>

namespace davit::plugin {
namespace {

void Grant(std::set<ResourceAttributes>& granted, ResourceAttributes access,
           std::string_view verb) {
  if (verb == "apply") {
    // Unlike a POST, an apply names what it creates, so RBAC can limit it to that name.
    access.verb = "create";
    if (access.subresource.empty()) granted.insert(access);
    access.verb = "patch";
  } else {
    access.verb = verb;
    if (verb == "create" && access.subresource.empty()) access.name.clear();
  }
  granted.insert(std::move(access));
}

// Whether `granted` has `access` with some of its parts widened to all.
bool HasWider(const std::set<ResourceAttributes>& granted, const ResourceAttributes& access) {
  for (unsigned widened = 1; widened < 16; ++widened) {
    ResourceAttributes wider = access;
    if ((widened & 1U) != 0) wider.name_space.clear();
    if ((widened & 2U) != 0) wider.name.clear();
    if ((widened & 4U) != 0) wider.resource = "*";
    if ((widened & 8U) != 0) wider.group = "*";
    if (wider != access && granted.contains(wider)) return true;
  }
  return false;
}

}  // namespace

std::string ResourceAttributes::ToString(const std::string& service_account) const {
  std::string text =
      fmt::format("{} {}", verb, kube::GroupVersionResource{group, "", resource}.FullName());
  if (!subresource.empty()) text += "/" + subresource;
  if (!name.empty()) text += fmt::format(" \"{}\"", name);
  if (!name_space.empty()) text += fmt::format(" in namespace \"{}\"", name_space);
  if (!service_account.empty()) text += " as the ServiceAccount " + service_account;
  return text;
}

std::set<ResourceAttributes> AccessOf(const WatchSpec& watch) {
  std::set<ResourceAttributes> needed;
  for (const auto& [resource, name_space, labels, fields] : watch.Keys()) {
    for (const char* verb : {"list", "watch"}) {
      needed.insert({name_space, resource.group, resource.plural, "", fields.SelectedName(), verb});
    }
  }
  return needed;
}

std::set<ResourceAttributes> AccessOf(const Manifest& manifest) {
  std::set<ResourceAttributes> granted;
  for (const WatchSpec& watch : manifest.watches) granted.merge(AccessOf(watch));
  for (const PermissionSpec& spec : manifest.permissions) {
    for (const std::string& name : spec.names.empty() ? std::vector<std::string>(1) : spec.names) {
      for (const std::string_view verb : spec.verbs) {
        Grant(granted, {spec.name_space, spec.group, spec.resource, spec.subresource, name}, verb);
      }
    }
  }
  for (const std::string& name_space : manifest.event_namespaces) {
    for (const char* verb : {"create", "patch"}) Grant(granted, {name_space, "", "events"}, verb);
  }
  return Minimal(granted);
}

AccessByAccount AccessOf(const Manifest& manifest, const std::string& service_account,
                         const std::string& host_namespace) {
  AccessByAccount needed = {{service_account, AccessOf(manifest)}};
  if (service_account.empty()) return needed;
  std::set<ResourceAttributes>& host = needed[""];
  host.insert(ImpersonationOf(service_account, host_namespace));
  // This also covers the watches that the plugin may add at run time.
  for (ResourceAttributes access : needed[service_account]) {
    if (access.verb != "watch") continue;
    host.insert(access);
    access.verb = "list";
    host.insert(access);
  }
  return needed;
}

ResourceAttributes ImpersonationOf(const std::string& service_account,
                                   const std::string& name_space) {
  return {name_space, "", "serviceaccounts", "", service_account, "impersonate"};
}

std::set<ResourceAttributes> Minimal(const std::set<ResourceAttributes>& all) {
  std::set<ResourceAttributes> kept = all;
  std::erase_if(kept, [&](const ResourceAttributes& one) { return HasWider(all, one); });
  return kept;
}

bool Allows(const std::set<ResourceAttributes>& granted, const ResourceAttributes& needed) {
  return granted.contains(needed) || HasWider(granted, needed);
}

}  // namespace davit::plugin
