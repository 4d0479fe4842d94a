#pragma once

#include <condition_variable>
#include <memory>
#include <optional>
#include <thread>

#include "host/base/mutex.h"
#include "host/kube/exec_plugin.h"
#include "host/kube/kubeconfig.h"

namespace davit::kube {

// The value of the header Authorization, for a token as it is in a file.
base::Result<std::string> BearerAuthorization(std::string_view token);

// What a request is sent with. Immutable: a change gives a new one.
struct Credential {
  net::Headers headers;
  // The same object for as long as certificates and keys stay the same. Null if TLS is not used.
  std::shared_ptr<const net::TlsContext> tls;
};
using CredentialPtr = std::shared_ptr<const Credential>;

// Keeps a RestConfig's credential current as its files are rotated and its exec plugin's results
// expire. If files are unreadable or do not match, the last good credential stays in use.
// Thread-safe.
class Credentials {
 public:
  static constexpr std::chrono::seconds kRereadPeriod{10};

  // Throws base::StatusError if the files are unusable. `clock` must outlive this object.
  Credentials(RestConfig rest_config, const base::Clock& clock);

  const RestConfig& rest_config() const { return config_; }

  // May wait for the credential plugin, within the bounds of `call`.
  base::Result<CredentialPtr> Current(const net::Call& call);

  // Makes the next Current read the files again.
  void SuspectFiles();
  // Call after a 401 for `rejected`. The next Current reads the files and runs the plugin again.
  void Reject(const CredentialPtr& rejected);

 private:
  base::Status ReadToken(std::string& token) REQUIRES(mutex_);
  base::Status Rebuild(const ExecCredential& from_plugin) REQUIRES(mutex_);
  void RereadFiles() REQUIRES(mutex_);
  void StartPlugin(const ExecConfig& exec) REQUIRES(mutex_);
  void Adopt(const ExecConfig& exec, const base::Result<ExecCredential>& answer) REQUIRES(mutex_);

  const RestConfig config_;
  const base::Clock& clock_;

  base::Mutex mutex_;
  CredentialPtr credential_ GUARDED_BY(mutex_);
  net::TlsSettings tls_settings_ GUARDED_BY(mutex_);
  std::string authorization_ GUARDED_BY(mutex_);
  base::TimePoint next_reread_ GUARDED_BY(mutex_);
  std::string file_problem_ GUARDED_BY(mutex_);
  // The last good one, if the kubeconfig has both `token` and `tokenFile`.
  std::string spare_token_ GUARDED_BY(mutex_);
  bool using_spare_token_ GUARDED_BY(mutex_) = false;

  ExecCredential from_plugin_ GUARDED_BY(mutex_);
  std::optional<base::Error> plugin_failure_ GUARDED_BY(mutex_);
  base::TimePoint next_run_ GUARDED_BY(mutex_) = base::TimePoint::min();
  base::TimePoint next_rejection_ GUARDED_BY(mutex_) = base::TimePoint::min();
  bool plugin_running_ GUARDED_BY(mutex_) = false;
  std::condition_variable_any plugin_ended_;
  // A run outlives the call that began it, so a slow plugin also serves calls with short time-outs.
  std::jthread plugin_thread_;
};

}  // namespace davit::kube
