// Labels the Nodes that hold Leases. A key is a Node's name, so no two workers patch one Node.
#include <davit/davit.h>

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "plugins/lease-labeler/holders.h"
#include "plugins/lease-labeler/label_rules.h"

namespace lease_labeler {
namespace {

constexpr const char* kHolderField = "spec.holderIdentity";

class LeaseLabeler : public davit::Plugin {
 public:
  using Settings = LabelRules;

  LeaseLabeler(davit::Setup& setup, LabelRules rules)
      : rules_(std::move(rules)),
        nodes_(setup.AddWatch(davit::kNodes)
                   .Fields({rules_.WatchedLabels()})
                   .Changes({rules_.WatchedLabels()})),
        controller_(
            setup.AddController("lease-labeler", this, &LeaseLabeler::Reconcile).For(nodes_)) {
    rules_.Validate();
    setup.Allow(davit::kNodes, {"patch"});
    // Holders come from these handlers and not from the cache, which is ahead of them: a reconcile
    // that sees that a Node has lost a Lease must also see which new holder to wait for.
    setup.AddWatch(davit::kLeases)
        .InNamespace(rules_.ns)
        .Fields({kHolderField})
        .Changes({kHolderField})
        .OnChange([this](davit::Client& client, const davit::Change& change) {
          OnLeaseChange(client, change);
        });
  }

  void OnLeading(davit::Client& client) override { Enqueue(client, holders_.StartLeading()); }
  void OnNotLeading(davit::Client& /*client*/) override { holders_.StopLeading(); }

 private:
  void OnLeaseChange(const davit::Client& client, const davit::Change& change) {
    const davit::Object& lease = change.object;
    if (!lease.name().starts_with(rules_.lease_prefix)) return;
    const std::string holder = lease.At(kHolderField).AsString();
    // A holderIdentity that is not a valid Node name counts as no holder.
    const bool held = change.type != davit::Change::Type::kDelete && davit::IsDnsSubdomain(holder);
    Enqueue(client, holders_.SetHolder(lease.name(), held ? holder : ""));
  }

  void Reconcile(davit::Client& client, const davit::Request& request) {
    const std::string& name = request.key.name;
    const Holdings holdings = holders_.Read(name);
    try {
      // A missing Node is not an error: the watch queues it when it is created.
      if (const std::optional<davit::Object> node = client.Get(nodes_, name)) {
        Relabel(client, *node, holdings);
      }
    } catch (...) {
      Enqueue(client, holders_.Finish(name, {}));
      throw;
    }
    Enqueue(client, holders_.Finish(name, holdings.held));
  }

  void Relabel(const davit::Client& client, const davit::Object& node,
               const Holdings& holdings) const {
    const std::map<std::string, std::string> wanted = rules_.KeysFor(holdings.held);
    const davit::Json labels = LabelPatch(node, wanted, holdings);
    if (labels.empty()) return;
    try {
      client.Patch(node, {{"metadata", {{"labels", labels}}}});
    } catch (const davit::NotFound&) {
      return;
    }
    for (const auto& [key, value] : labels.members()) {
      davit::Json fields = {{"node", node.name()}, {"label", key}};
      if (value.IsNull()) {
        client.LogInfo(client.dry_run() ? "would unlabel node" : "unlabelled node", fields);
      } else {
        fields.Edit("lease") = wanted.at(key);
        client.LogInfo(client.dry_run() ? "would label node" : "labelled node", fields);
      }
    }
  }

  [[nodiscard]] davit::Json LabelPatch(const davit::Object& node,
                                       const std::map<std::string, std::string>& wanted,
                                       const Holdings& holdings) const {
    davit::Json labels;
    const Names present = rules_.KeysOn(node);
    for (const auto& [key, leases] : wanted) {
      if (!present.contains(key)) labels.Edit(key) = "true";
    }
    if (!holdings.may_remove) return labels;
    const std::map<std::string, std::string> staying = rules_.KeysFor(holdings.handing_over);
    for (const std::string& key : present) {
      if (!wanted.contains(key) && !staying.contains(key)) labels.Edit(key) = nullptr;
    }
    return labels;
  }

  void Enqueue(const davit::Client& client, const Names& nodes) const {
    // With the hook's client, `davit explain` can tell which change queued the Node. But that
    // client fails once the hook has timed out, and Holders returns each Node only once.
    const davit::Client lasting = client.ForAnyThread();
    for (const std::string& node : nodes) {
      try {
        client.Enqueue(controller_, node);
      } catch (const davit::Cancelled&) {
        lasting.Enqueue(controller_, node);
      }
    }
  }

  LabelRules rules_;
  Holders holders_;
  davit::Watch nodes_;
  davit::Controller controller_;
};

}  // namespace
}  // namespace lease_labeler

DAVIT_PLUGIN(lease_labeler::LeaseLabeler, "lease-labeler", "0.1.0",
             "Labels the Nodes that hold Leases, such as Cilium's L2 announcements.");
