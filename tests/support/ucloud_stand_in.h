#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/scripted_server.h"

namespace davit::test {

// UCloud's DeleteSecondaryIp call and its instance metadata, on loopback.
//
// Contract:  checks signature and parameters with code that the plugin does not share. A request
//            that the cloud would refuse is refused here, and listed in violations().
// Threading: thread-safe.
class UcloudStandIn {
 public:
  static constexpr const char* kRegion = "cn-bj2";
  static constexpr const char* kProjectId = "org-demo";

  struct Keys {
    std::string public_key = "stand-in+public/key=";
    std::string private_key = "stand-in-private-key";
    std::string security_token;
  };

  struct Address {
    std::string ip;
    std::string mac = "52:54:00:AB:CD:EF";
    std::string zone = "cn-bj2-02";
    std::string subnet_id = "subnet-a1";
    std::string vpc_id = "uvnet-b2";
  };

  enum class Fault {
    kNone,
    kErrorCode,       // HTTP 200 with a RetCode, and a message that repeats the credentials.
    kBadGateway,      // HTTP 502 with a page of HTML.
    kHold,            // Blocks until the fault is changed, and then acts on the new one.
    kLoseReply,       // Frees the address, and hangs up.
    kFreeThenHangUp,  // The same, but it hangs up only when the fault is changed.
  };

  UcloudStandIn();
  UcloudStandIn(const UcloudStandIn&) = delete;
  UcloudStandIn& operator=(const UcloudStandIn&) = delete;
  ~UcloudStandIn();

  // The base URL of both the API and the metadata.
  std::string url() const { return server_.url(); }
  // What the server does with a request. No response stands for hanging up.
  std::optional<net::Response> Answer(const net::Request& request);

  void Allocate(const Address& address);
  void SetFault(const std::string& ip, Fault fault);
  // Runs just before an existing address is freed, with no lock held.
  void BeforeFreeing(std::function<void(const std::string& ip)> observer);

  // Replaces the account's keys; the former ones are refused from now on.
  void SetKeys(const Keys& keys);
  // Writes them as the files that `credentialsDir` holds.
  void WriteKeys(const std::string& directory) const;
  // From now on each fetch of the instance role gets new keys that expire after `lifetime`.
  void OfferRole(std::chrono::seconds lifetime);

  bool Has(const std::string& ip) const;
  // Well-formed calls for the address, whatever came of them.
  int CallsFor(const std::string& ip) const;
  // Requests of any kind.
  int requests() const;
  int role_fetches() const;
  // The public key of the last well-formed call.
  std::string last_signer() const;
  // Every key and token that has been valid.
  std::vector<std::string> secrets() const;
  std::vector<std::string> violations() const;

 private:
  using Parameters = std::map<std::string, std::string>;

  net::Response AnswerMetadata(const std::string& path);
  std::optional<net::Response> DeleteSecondaryIp(Parameters parameters,
                                                 std::unique_lock<std::mutex>& lock);
  std::string FindViolation(const net::Request& request, Parameters parameters) const;
  bool Free(const std::string& ip, std::unique_lock<std::mutex>& lock);
  void AwaitOtherFault(const std::string& ip, Fault fault, std::unique_lock<std::mutex>& lock);

  mutable std::mutex mutex_;
  std::condition_variable fault_changed_;
  bool stopping_ = false;
  std::vector<Keys> account_keys_{Keys{}};  // Only the last is valid.
  std::vector<Keys> role_keys_;
  std::optional<std::chrono::seconds> role_lifetime_;
  std::map<std::string, Address> addresses_;
  std::map<std::string, Fault> faults_;
  std::map<std::string, int> calls_;
  std::function<void(const std::string&)> before_freeing_;
  int requests_ = 0;
  std::string last_signer_;
  std::vector<std::string> violations_;
  ScriptedServer server_;  // Last, since its threads use the rest.
};

}  // namespace davit::test
