#include "host/queue/own_creates.h"

namespace davit::queue {

bool OwnCreates::OnAdd(const std::string& key, Revision added, bool running) {
  constexpr size_t kMostWaiting = 1024;
  if (!expected_.empty() && expected_.erase({key, added}) > 0) return false;
  if (!running) return true;
  std::vector<Revision>& waiting = waiting_[key];
  if (waiting.size() == kMostWaiting) return true;
  waiting.push_back(std::move(added));
  return false;
}

std::vector<Revision> OwnCreates::Finish(const std::string& key,
                                         const std::vector<Revision>& created,
                                         base::TimePoint now) {
  std::vector<Revision> waiting;
  if (const auto adds = waiting_.extract(key)) waiting = std::move(adds.mapped());
  for (const Revision& revision : created) {
    if (std::erase(waiting, revision) == 0) expected_.emplace(std::pair(key, revision), now);
  }
  return waiting;
}

void OwnCreates::ForgetBefore(base::TimePoint time) {
  std::erase_if(expected_, [&](const auto& entry) { return entry.second < time; });
}

}  // namespace davit::queue
