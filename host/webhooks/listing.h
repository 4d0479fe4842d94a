// What the replicas tell the leader, and what it concludes from that.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "host/json/json_view.h"

namespace davit::webhooks {

// The webhooks of one replica's config.
struct Listing {
  struct Entry {
    std::string digest;  // Of its entry in a webhook configuration.
    bool ready = false;

    bool operator==(const Entry&) const = default;
  };

  static Listing FromJson(json::JsonView json);
  std::string ToJson() const;

  std::string replica;
  std::map<std::string, Entry> webhooks;  // By path.
  std::set<std::string> authorities;      // Of the certificate that it presents, and of its next.

  bool operator==(const Listing&) const = default;
};

struct Decision {
  enum class Action {
    kRegister,
    kKeep,  // Leave it as it is, registered or not.
    kRemove,
  };

  Action action = Action::kRegister;
  std::string reason;  // Of the other two.
};

// A webhook is registered once every replica can serve it, and removed as soon as one lacks it. So
// a replica that restarts, or a change of a webhook that has reached only some, leaves it in force.
// `replicas` are the live ones, and begin with this one.
Decision Decide(const std::string& path, bool registered, const std::vector<Listing>& replicas);

// PEM that trusts every certificate that a replica presents or is about to.
std::string CaBundle(const std::vector<Listing>& replicas);

}  // namespace davit::webhooks
