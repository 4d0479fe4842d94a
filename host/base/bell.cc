#include "host/base/bell.h"

#include <ctime>

namespace davit::base {
namespace {

thread_local Bell::Hold* outermost_hold = nullptr;

}  // namespace

Bell::Hold::Hold() {
  if (outermost_hold == nullptr) outermost_hold = this;
}

Bell::Hold::~Hold() {
  if (outermost_hold != this) return;
  outermost_hold = nullptr;
  Release();
}

void Bell::Hold::Release() {
  for (const auto& bell : held_) sem_post(&bell->rings_);
  held_.clear();
}

void Bell::Ring(std::shared_ptr<Bell> bell) {
  if (outermost_hold != nullptr) {
    outermost_hold->held_.push_back(std::move(bell));
  } else {
    sem_post(&bell->rings_);
  }
}

void Bell::Wait(std::optional<Duration> longest) {
  if (outermost_hold != nullptr) outermost_hold->Release();
  if (!longest) {
    sem_wait(&rings_);
    return;
  }
  const Duration end = std::chrono::steady_clock::now().time_since_epoch() + *longest;
  const auto seconds = std::chrono::floor<std::chrono::seconds>(end);
  const timespec deadline{.tv_sec = seconds.count(), .tv_nsec = (end - seconds).count()};
  sem_clockwait(&rings_, CLOCK_MONOTONIC, &deadline);
}

}  // namespace davit::base
