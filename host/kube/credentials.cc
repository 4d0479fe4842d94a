#include "host/kube/credentials.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "host/base/text.h"
#include "host/observe/log.h"
#include "host/os/files.h"
#include "host/os/thread.h"

namespace davit::kube {
namespace {

constexpr size_t kMaxFileBytes = size_t{4} << 20U;
// A plugin that fails, or whose answers are rejected or already expired, runs at most this often.
constexpr std::chrono::seconds kPluginPause(1);

base::Status Read(const Material& material, std::string& content) {
  if (material.file.empty()) {
    if (!material.data.empty()) content = material.data;
    return base::Ok{};
  }
  auto bytes = os::ReadFile(material.file, kMaxFileBytes);
  if (bytes && bytes->find_first_not_of(" \t\r\n") == std::string::npos) {
    bytes = base::Invalid("the file is empty");
  }
  if (!bytes) {
    base::Error error = net::During("cannot read " + material.origin, bytes.error());
    if (std::error_code ignored;
        !material.advice.empty() && !std::filesystem::exists(material.file, ignored)) {
      error.message += "; " + material.advice;
    }
    return error;
  }
  content = std::move(*bytes);
  return base::Ok{};
}

std::string PluginName(const ExecConfig& exec) {
  return "credential plugin " + base::Printable(exec.command);
}

}  // namespace

base::Result<std::string> BearerAuthorization(std::string_view token) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  constexpr std::string_view kSpace = " \t\r\n";
  if (token.starts_with(kByteOrderMark)) token.remove_prefix(kByteOrderMark.size());
  token = token.substr(0, token.find_last_not_of(kSpace) + 1);
  token.remove_prefix(std::min(token.find_first_not_of(kSpace), token.size()));
  if (std::ranges::any_of(token, [](unsigned char c) { return c < ' '; })) {
    return base::Invalid("the token holds a line break or a control character");
  }
  return fmt::format("Bearer {}", token);
}

Credentials::Credentials(RestConfig rest_config, const base::Clock& clock)
    : config_(std::move(rest_config)),
      clock_(clock),
      next_reread_(clock.Now() + kRereadPeriod),
      spare_token_(config_.token.data) {
  if (const auto built = Rebuild({}); !built) {
    throw base::InvalidInput(net::During(config_.source, built.error()).message);
  }
}

base::Result<CredentialPtr> Credentials::Current(const net::Call& call) {
  base::MutexLock lock(mutex_);
  if (clock_.Now() >= next_reread_) RereadFiles();
  if (!config_.exec) return credential_;

  const ExecConfig& exec = *config_.exec;
  if (!plugin_running_ && clock_.Now() >= next_run_) StartPlugin(exec);
  if (auto waited =
          call.WaitFor(plugin_ended_, lock, [&]() REQUIRES(mutex_) { return !plugin_running_; });
      !waited) {
    return net::During("waiting for the " + PluginName(exec), waited.error());
  }
  if (plugin_failure_) return *plugin_failure_;
  return credential_;
}

void Credentials::SuspectFiles() {
  const base::MutexLock lock(mutex_);
  next_reread_ = clock_.Now();
}

void Credentials::Reject(const CredentialPtr& rejected) {
  const base::MutexLock lock(mutex_);
  if (rejected != credential_) return;  // Another call has renewed it already.
  const base::TimePoint now = clock_.Now();
  next_reread_ = now;
  if (now < next_rejection_) return;
  next_run_ = now;
  next_rejection_ = now + kPluginPause;
}

base::Status Credentials::ReadToken(std::string& token) {
  base::Status read = Read(config_.token, token);
  if (spare_token_.empty()) return read;
  if (read) spare_token_ = token;
  if (!std::exchange(using_spare_token_, !read) && !read) {
    observe::Logger().Warn("using the last known token", {{"error", read.error().message}});
  }
  token = spare_token_;
  return base::Ok{};
}

base::Status Credentials::Rebuild(const ExecCredential& from_plugin) {
  net::TlsSettings tls{.certificate = from_plugin.certificate,
                       .key = from_plugin.key,
                       .skip_verification = config_.skip_verification};
  std::string token = from_plugin.token;
  base::Status read = ReadToken(token);
  if (read) read = Read(config_.authorities, tls.authorities);
  if (read) read = Read(config_.certificate, tls.certificate);
  if (read) read = Read(config_.key, tls.key);
  if (!read) return read;
  const auto authorization =
      token.empty() ? config_.basic_authorization : BearerAuthorization(token);
  if (!authorization) return authorization.error();

  const bool same_tls = credential_ && tls == tls_settings_;
  if (same_tls && *authorization == authorization_) return base::Ok{};
  Credential credential{.headers = config_.impersonation};
  credential.headers.push_back({"Accept", "application/json"});
  if (!authorization->empty()) credential.headers.push_back({"Authorization", *authorization});
  if (same_tls) {
    credential.tls = credential_->tls;
  } else if (config_.route.NeedsTls()) {
    const auto context = net::TlsContext::Create(tls);
    if (!context) return context.error();
    credential.tls = *context;
  }
  credential_ = std::make_shared<const Credential>(std::move(credential));
  tls_settings_ = std::move(tls);
  authorization_ = *authorization;
  return base::Ok{};
}

void Credentials::RereadFiles() {
  next_reread_ = clock_.Now() + kRereadPeriod;
  const CredentialPtr before = credential_;
  const base::Status built = Rebuild(from_plugin_);
  const std::string problem = built ? "" : built.error().message;
  if (std::exchange(file_problem_, problem) != problem && !built) {
    observe::Logger().Warn("keeping the previous credentials", {{"error", problem}});
  }
  if (credential_ != before) observe::Logger().Info("credential files changed; using the new ones");
}

void Credentials::StartPlugin(const ExecConfig& exec) {
  auto thread = os::TryStartThread(
      "credentials",
      [this, &exec, authorities = tls_settings_.authorities](const std::stop_token& stop) {
        const auto answer = RunExecPlugin(exec, config_, authorities, stop);
        const base::MutexLock lock(mutex_);
        Adopt(exec, answer);
        plugin_running_ = false;
        plugin_ended_.notify_all();
      });
  if (!thread) return Adopt(exec, thread.error());
  plugin_thread_ = std::move(*thread);
  plugin_running_ = true;
}

void Credentials::Adopt(const ExecConfig& exec, const base::Result<ExecCredential>& answer) {
  next_run_ = clock_.Now() + kPluginPause;
  if (const base::Status built = answer ? Rebuild(*answer) : answer.error(); !built) {
    plugin_failure_ = base::Failed(fmt::format("{}: {}", PluginName(exec), built.error().message));
    return;
  }
  plugin_failure_.reset();
  from_plugin_ = *answer;
  constexpr std::chrono::seconds kLongestLife = std::chrono::days(3650);
  const auto now = std::chrono::ceil<std::chrono::seconds>(clock_.WallNow());
  const auto life = from_plugin_.expiry.value_or(now + kLongestLife) - now;
  next_run_ = clock_.Now() + std::clamp(life, kPluginPause, kLongestLife);
}

}  // namespace davit::kube
