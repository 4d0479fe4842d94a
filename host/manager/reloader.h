#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "host/base/mutex.h"
#include "host/base/wakeup.h"
#include "host/endpoints/snapshot.h"
#include "host/manager/crash_marks.h"
#include "host/reload/config_source.h"
#include "host/reload/images.h"
#include "host/reload/rollout.h"

namespace davit::manager {

// Keeps the registry as the config says: at start, when a file changes, when an image has been
// pulled, and when another replica has crashed.
//
// Threading: for the config thread, but for the last three functions.
class Reloader {
 public:
  struct Listener {
    std::function<void()> on_rollout;  // The registry may have changed.
    std::function<void(const std::string& cause)> on_refusal;
  };

  // `registry` must outlive it.
  Reloader(std::string file, bool dry_run, reload::Registry& registry);

  // The start, in this order. Each throws base::StatusError. Only the last needs a cluster.
  const config::HostConfig& ReadConfig();
  void PlanStart();
  void Start(const reload::Dependencies& dependencies, CrashMarks marks, Listener listener);

  // Does what is due, and then waits for at most `longest`.
  void Step(const std::stop_token& stop, base::Duration longest);
  void SetCrashMarks(CrashMarks marks);

  void RequestReload();
  endpoints::ReloadStatus status() const;
  base::Duration shutdown_timeout() const { return shutdown_timeout_; }

 private:
  std::unique_ptr<reload::Rollout> Plan(config::HostConfig config, bool read, bool skip_invalid);
  // With `read`, from the file. Otherwise the config in force is rolled out again.
  void Reload(bool read);
  void Commit();
  void DropUnusedImages();
  void Accept();
  void Refuse(const std::string& cause);

  reload::Registry& registry_;
  reload::ConfigSource source_;
  reload::ImagePuller images_;
  const reload::Dependencies* dependencies_ = nullptr;
  Listener listener_;
  config::HostConfig config_;  // The one in force.
  CrashMarks marks_;
  // The SHA-256 of each plugin's local file, in the last plan and in the last accepted one.
  std::map<std::string, std::string> planned_files_;
  std::map<std::string, std::string> accepted_files_;
  std::unique_ptr<reload::Rollout> rollout_;  // Until it is complete.
  bool uncounted_ = false;  // The last reload has been accepted, but not counted as a success yet.
  std::string refusal_;     // Of the last change of a file.

  base::Wakeup wakeup_;
  std::atomic<bool> reload_requested_ = false;
  std::atomic<bool> rollout_requested_ = false;
  std::atomic<base::Duration> shutdown_timeout_;
  mutable base::Mutex mutex_;
  endpoints::ReloadStatus status_ GUARDED_BY(mutex_);
};

}  // namespace davit::manager
