#include "host/os/thread_pool.h"

#include <condition_variable>
#include <deque>

#include "host/base/mutex.h"
#include "host/os/thread.h"

namespace davit::os {

struct ThreadPool::State {
  void Work() {
    constexpr std::chrono::seconds kLongestIdle(10);
    base::MutexLock lock(mutex);
    while (submitted.wait_for(lock, kLongestIdle,
                              [this]() REQUIRES(mutex) { return !jobs.empty(); })) {
      std::function<void()> job = std::move(jobs.front());
      jobs.pop_front();
      ++busy;
      lock.unlock();
      job();
      job = nullptr;
      lock.lock();
      --busy;
    }
    --threads;
  }

  std::string thread_name;
  size_t most_threads = 0;
  size_t most_waiting = 0;
  base::Mutex mutex;
  std::condition_variable submitted;
  std::deque<std::function<void()>> jobs GUARDED_BY(mutex);
  size_t threads GUARDED_BY(mutex) = 0;
  size_t busy GUARDED_BY(mutex) = 0;
};

ThreadPool::ThreadPool(std::string thread_name, size_t most_threads, size_t most_waiting)
    : state_(std::make_shared<State>()) {
  state_->thread_name = std::move(thread_name);
  state_->most_threads = most_threads;
  state_->most_waiting = most_waiting;
}

base::Status ThreadPool::Submit(std::function<void()> job) {
  State& state = *state_;
  base::MutexLock lock(state.mutex);
  if (state.jobs.size() >= state.most_waiting) {
    return base::Error{base::ErrorKind::kTooLarge, "too many calls are waiting"};
  }
  if (state.jobs.size() >= state.threads - state.busy && state.threads < state.most_threads) {
    auto thread = TryStartThread(state.thread_name,
                                 [shared = state_](const std::stop_token&) { shared->Work(); });
    if (thread) {
      thread->detach();
      ++state.threads;
    } else if (state.threads == 0) {
      return thread.error();
    }
  }
  state.jobs.push_back(std::move(job));
  lock.unlock();
  state.submitted.notify_one();
  return base::Ok{};
}

}  // namespace davit::os
