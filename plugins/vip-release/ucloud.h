#pragma once

#include <chrono>
#include <string>

#include "davit/client.h"
#include "plugins/vip-release/claim.h"
#include "plugins/vip-release/credentials.h"
#include "plugins/vip-release/settings.h"
#include "plugins/vip-release/ucloud_protocol.h"

namespace vip_release {

// `url` without slashes at its end. The error does not repeat it, as it may hold a password.
inline std::string BaseUrl(const char* setting, std::string url) {
  if (url.empty()) return url;
  url.erase(url.find_last_not_of('/') + 1);
  if (!(url.starts_with("http://") || url.starts_with("https://")) ||
      url.find_first_of("?#@ ") != std::string::npos) {
    throw davit::InvalidSetting(
        setting, "must be an http:// or https:// URL with no query and no user name");
  }
  return url;
}

// Calls UCloud's DeleteSecondaryIp.
//
// Contract:  the constructor reads the environment, and throws InvalidSetting for what is missing.
//            No error or log line holds a key.
// Threading: thread-safe.
class Ucloud {
 public:
  // The parameters of a call that do not depend on the claim.
  struct Account {
    Keys keys;
    std::string region;
    std::string project_id;
  };

  Ucloud(const Settings& settings, bool dry_run)
      : metadata_url_(BaseUrl("metadataEndpoint", settings.metadata_endpoint)),
        endpoint_(BaseUrl("endpoint",
                          Resolve("endpoint", settings.endpoint, "UCLOUD_API_ENDPOINT", true))),
        region_(Resolve("region", settings.region, "UCLOUD_REGION_ID", metadata_url_.empty())),
        project_id_(
            Resolve("projectId", settings.project_id, "UCLOUD_PROJECT_ID", metadata_url_.empty())),
        credentials_(settings.credentials_dir, metadata_url_) {
    if (!dry_run) credentials_.Check();
  }

  // Separate from DeleteSecondaryIp because it can take seconds, and the delete must closely follow
  // the last in-use check.
  Account LookUpAccount(const davit::Client& client) {
    Account account{credentials_.Get(client), region_, project_id_};
    if (region_.empty() || project_id_.empty()) FillFromMetadata(client, account);
    return account;
  }

  // Succeeds if the address is released, or was already. Otherwise it throws.
  void DeleteSecondaryIp(const davit::Client& client, const Account& account,
                         const davit::Object& claim) {
    const Parameters parameters = {{"Action", "DeleteSecondaryIp"},
                                   {"Region", account.region},
                                   {"ProjectId", account.project_id},
                                   {"Zone", claim.At("status.zone").AsString()},
                                   {"Mac", claim.At("status.mac").AsString()},
                                   {"Ip", IpOf(claim)},
                                   {"SubnetId", claim.At("spec.subnetId").AsString()},
                                   {"VPCId", claim.At("spec.vpcId").AsString()}};
    const auto now = std::chrono::floor<std::chrono::milliseconds>(davit::Now().time_since_epoch());
    davit::HttpResponse response =
        client.Http({.method = "POST",
                     .url = endpoint_ + "/?Action=DeleteSecondaryIp",
                     .headers = {{"Content-Type", "application/x-www-form-urlencoded"},
                                 {"U-Timestamp-Ms", std::to_string(now.count())}},
                     .body = SignedForm(parameters, account.keys),
                     .timeout = kTimeout});
    client.LogInfo(
        "UCloud has answered",
        {{"ip", IpOf(claim)},
         {"requestId", Redact(response.headers["x-ucloud-request-uuid"], account.keys)}});
    const Reply reply = ParseReply(response.status, response.body);
    if (reply.code == 0 || reply.code == kNoSuchAddress) return;
    credentials_.Renew();
    throw davit::Error(reply.Describe(account.keys));
  }

 private:
  static constexpr int kNoSuchAddress = 58221;
  // Less than the host's default shutdownTimeout, so that a call can end before the host does.
  static constexpr std::chrono::seconds kTimeout{20};

  static std::string Resolve(const char* setting, const std::string& configured,
                             const char* variable, bool required) {
    std::string value = configured.empty() ? FromEnvironment(variable) : configured;
    if (value.empty() && required) {
      throw davit::InvalidSetting(setting,
                                  std::string("is required unless ") + variable + " is set");
    }
    return value;
  }

  void FillFromMetadata(const davit::Client& client, Account& account) const {
    const davit::HttpResponse response = GetMetadata(client, metadata_url_ + "/meta-data/v1.json");
    const davit::Json instance = davit::Json::TryParse(response.body).value_or(nullptr);
    const char* host = instance["instance-id"].AsString().starts_with("upm") ? "uphost" : "uhost";
    if (account.region.empty()) account.region = instance["region"].AsString();
    if (account.project_id.empty()) account.project_id = instance[host]["project-id"].AsString();
    if (account.region.empty() || account.project_id.empty()) {
      throw davit::Error("the instance metadata lacks the region or the project (HTTP status " +
                         std::to_string(response.status) + "): set region and projectId");
    }
  }

  const std::string metadata_url_;
  const std::string endpoint_;
  const std::string region_;
  const std::string project_id_;
  Credentials credentials_;
};

}  // namespace vip_release
