#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

namespace lease_labeler {

using Names = std::set<std::string>;

// What one Node's labels should say.
struct Holdings {
  Names held;  // Leases that it holds: their labels must be there.
  // Leases that it has lost to a Node that is not labelled yet: their labels stay for now.
  Names handing_over;
  bool may_remove = true;  // False while no label may be removed.
};

// Who holds which Lease, and which Nodes wait for another before they lose a label.
//
// Contract:  a Lease's former holders keep their labels until its holder is labelled, or is found
//            not to exist. Holders from before this host led are unknown, so at first every removal
//            waits until each holder has been reconciled once. Calls that change something return
//            the Nodes to reconcile. No call's cost depends on the number of Nodes.
// Threading: thread-safe.
class Holders {
 public:
  // An empty `holder` is nobody, as for a deleted Lease.
  Names SetHolder(const std::string& lease, const std::string& holder);

  Names StartLeading();
  void StopLeading();

  // If removals must wait, a later call returns `node` when the wait is over.
  Holdings Read(const std::string& node);
  // Call when a reconcile of `node` ends. The former holders of the Leases in `settled` stop
  // waiting for it.
  Names Finish(const std::string& node, const Names& settled);

 private:
  // A set of Lease names for each Node, or the reverse. No set is empty.
  using Relation = std::map<std::string, Names>;

  void EndHandover(const std::string& lease, Names& to_reconcile);

  std::mutex mutex_;
  bool leading_ = false;
  std::map<std::string, std::string> holder_of_;
  Relation held_by_;            // The reverse of holder_of_.
  Relation former_holders_of_;  // Only while leading.
  Relation handed_over_by_;     // The reverse of former_holders_of_.
  Names untried_holders_;
  Names waiting_for_untried_;
};

}  // namespace lease_labeler
