#pragma once

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <string>
#include <utility>

#include "davit/client.h"
#include "davit/settings.h"
#include "plugins/vip-release/ucloud_protocol.h"

namespace vip_release {

inline std::string FromEnvironment(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? "" : value;
}

inline davit::HttpResponse GetMetadata(const davit::Client& client, const std::string& url) {
  return client.Http({.url = url, .timeout = std::chrono::seconds(5)});
}

// The keys to sign with: the instance role's if there is one, else the account's.
//
// Threading: thread-safe.
class Credentials {
 public:
  // Either may be empty.
  Credentials(std::string directory, std::string metadata_url)
      : directory_(std::move(directory)), metadata_url_(std::move(metadata_url)) {}

  // Throws at start if no source of keys is usable.
  void Check() const {
    if (!metadata_url_.empty() || AccountKeys().complete()) return;
    throw davit::InvalidSetting("credentialsDir", NoAccountKeys());
  }

  Keys Get(const davit::Client& client) {
    std::string problem = NoAccountKeys();
    if (!metadata_url_.empty()) {
      try {
        return RoleKeys(client);
      } catch (const davit::Error& error) {
        problem = std::string("cannot get the instance role's keys: ") + error.what();
        client.LogWarn(problem);
      }
    }
    Keys keys = AccountKeys();
    if (!keys.complete()) throw davit::Error(problem);
    return keys;
  }

  // Call when the cloud refuses a call, since the role's keys may have been revoked early.
  void Renew() {
    const std::lock_guard lock(mutex_);
    role_expiry_ = {};
  }

 private:
  static constexpr const char* kRolePath =
      "/meta-data/v1/uam/security-credentials/Uk8sServiceCharacter";
  static constexpr std::chrono::seconds kRenewalMargin = std::chrono::minutes(5);

  // Calls are rare, so the files are read for each one and a changed Secret needs no watch.
  Keys AccountKeys() const {
    if (directory_.empty()) return environment_keys_;
    Keys keys;
    std::ifstream(directory_ + "/publicKey") >> keys.public_key;
    std::ifstream(directory_ + "/privateKey") >> keys.private_key;
    return keys;
  }

  std::string NoAccountKeys() const {
    return directory_.empty()
               ? "no keys: set credentialsDir or metadataEndpoint, or UCLOUD_API_PUBKEY and "
                 "UCLOUD_API_PRIKEY"
               : "no keys: " + directory_ + " needs the readable files publicKey and privateKey";
  }

  Keys RoleKeys(const davit::Client& client) {
    const auto now = std::chrono::floor<std::chrono::seconds>(davit::Now().time_since_epoch());
    if (const std::lock_guard lock(mutex_); now + kRenewalMargin < role_expiry_) return role_keys_;

    const davit::HttpResponse response = GetMetadata(client, metadata_url_ + kRolePath);
    const Reply reply = ParseReply(response.status, response.body);
    const davit::Json data = MemberOf(reply.body, "Data");
    Keys keys{MemberOf(data, "PublicKey").AsString(), MemberOf(data, "PrivateKey").AsString(),
              MemberOf(data, "SecurityToken").AsString()};
    if (reply.code != 0) throw davit::Error(reply.Describe(keys));
    if (!keys.complete()) throw davit::Error("the reply has no keys");

    const std::lock_guard lock(mutex_);
    role_expiry_ = std::chrono::seconds(NumberIn(MemberOf(data, "Expiration")).value_or(0));
    return role_keys_ = std::move(keys);
  }

  const std::string directory_;
  const std::string metadata_url_;
  const Keys environment_keys_{FromEnvironment("UCLOUD_API_PUBKEY"),
                               FromEnvironment("UCLOUD_API_PRIKEY"), ""};
  std::mutex mutex_;
  Keys role_keys_;
  std::chrono::seconds role_expiry_{};  // Unix time.
};

}  // namespace vip_release
