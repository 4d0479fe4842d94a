#pragma once

#include <davit/davit.h>

#include <map>
#include <string>
#include <string_view>

#include "plugins/lease-labeler/holders.h"

namespace lease_labeler {

// The settings, and the label keys that follow from them.
struct LabelRules {
  std::string label;
  std::string ns = "kube-system";
  std::string lease_prefix = "cilium-l2announce";
  std::string per_lease_prefix;

  void Declare(davit::Schema& schema) {
    schema.Add("label", label, "The label key that is \"true\" on Nodes that hold a Lease.")
        .Required();
    schema.Add("namespace", ns, "The namespace of the Leases.");
    schema.Add("leasePrefix", lease_prefix, "Only Leases whose name starts with this count.");
    schema.Add("perLeaseLabelPrefix", per_lease_prefix,
               "If set, a holder also gets one label for each Lease, under this prefix.");
  }

  void Validate() const {
    if (!davit::IsLabelKey(label)) {
      Refuse("label", label,
             "label key: it needs 1 to 63 letters, digits, '-', '_' or '.', with a letter or digit "
             "at each end, and may start with a lower-case DNS name and '/'");
    }
    if (!davit::IsDnsLabel(ns)) Refuse("namespace", ns, "name for a namespace");
    if (!davit::IsDnsSubdomain(lease_prefix + "a")) {
      Refuse("leasePrefix", lease_prefix, "start of a Lease's name");
    }
    if (!per_lease_prefix.empty() && !davit::IsDnsSubdomain(per_lease_prefix)) {
      Refuse("perLeaseLabelPrefix", per_lease_prefix,
             "label prefix: it must be a lower-case DNS name such as l2.example.com, with no '/'");
    }
  }

  // The part of a Node that the plugin reads.
  [[nodiscard]] davit::Path WatchedLabels() const {
    return per_lease_prefix.empty() ? davit::LabelPath(label) : davit::Path("metadata.labels");
  }

  // The label keys for a holder of `leases`, each mapped to the Leases that it stands for.
  [[nodiscard]] std::map<std::string, std::string> KeysFor(const Names& leases) const {
    std::map<std::string, std::string> keys;
    for (const std::string& lease : leases) {
      std::string& all = keys[label];
      all.append(all.empty() ? "" : ",").append(lease);
      if (!per_lease_prefix.empty()) keys.emplace(per_lease_prefix + "/" + ShortName(lease), lease);
    }
    return keys;
  }

  // The plugin's keys that are "true" on `node`.
  [[nodiscard]] Names KeysOn(const davit::Object& node) const {
    Names keys;
    if (node.Label(label) == "true") keys.insert(label);
    if (per_lease_prefix.empty()) return keys;
    for (const auto& [key, value] : node.At("metadata.labels").members()) {
      if (key.starts_with(per_lease_prefix + "/") && value.AsString() == "true") keys.insert(key);
    }
    return keys;
  }

 private:
  [[noreturn]] static void Refuse(const char* setting, const std::string& value,
                                  const char* wanted) {
    throw davit::InvalidSetting(setting, "\"" + value + "\" is not a valid " + wanted);
  }

  // The Lease's name without the prefix and its dash. If that is not valid in a label key, it is
  // shortened and a hash keeps it unique.
  [[nodiscard]] std::string ShortName(const std::string& lease) const {
    std::string_view name = std::string_view(lease).substr(lease_prefix.size());
    if (name.starts_with('-')) name.remove_prefix(1);
    if (davit::IsLabelKey(name)) return std::string(name);

    const std::string hash = davit::StableHash(lease);
    while (name.starts_with('-') || name.starts_with('.')) name.remove_prefix(1);
    name = name.substr(0, davit::kMaxLabelLength - hash.size() - 1);
    return name.empty() ? hash : std::string(name) + "-" + hash;
  }
};

}  // namespace lease_labeler
