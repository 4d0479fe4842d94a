#pragma once

#include <thread>

#include "host/base/wakeup.h"
#include "host/election/elector.h"

namespace davit::election {

// Makes a leader read its Lease as soon as somebody else has edited it. A standby watches the Lease
// anyway. If this watch fails, the next renewal finds the edit.
class EditWatch {
 public:
  // `elector` must outlive it.
  EditWatch(LeaseClient client, Elector& elector);

  // Thread-safe.
  void OnElected() { elected_.Signal(); }

 private:
  void Run(const std::stop_token& stop);

  LeaseClient client_;
  Elector& elector_;
  base::Wakeup elected_;
  std::jthread thread_;
};

}  // namespace davit::election
