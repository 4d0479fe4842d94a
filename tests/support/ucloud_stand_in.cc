#include "tests/support/ucloud_stand_in.h"

#include <fmt/core.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <sstream>

#include "davit/testing/scratch.h"
#include "host/json/json_writer.h"

namespace davit::test {
namespace {

constexpr int kNoSuchAddress = 58221;
// The cloud's codes for these two are not known.
constexpr int kRefused = 171;
constexpr int kInternalError = 5000;

std::string FormDecode(const std::string& text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '%' && i + 2 < text.size()) {
      plain += static_cast<char>(std::strtol(text.substr(i + 1, 2).c_str(), nullptr, 16));
      i += 2;
    } else {
      plain += text[i] == '+' ? ' ' : text[i];
    }
  }
  return plain;
}

std::map<std::string, std::string> ParseForm(const std::string& body) {
  std::map<std::string, std::string> parameters;
  std::istringstream pairs(body);
  for (std::string pair; std::getline(pairs, pair, '&');) {
    const size_t equals = pair.find('=');
    parameters[pair.substr(0, equals)] =
        equals == std::string::npos ? "" : FormDecode(pair.substr(equals + 1));
  }
  return parameters;
}

std::string Signature(const std::map<std::string, std::string>& parameters,
                      const std::string& private_key) {
  std::vector<unsigned char> text;
  for (const auto& [name, value] : parameters) {
    if (name == "Signature") continue;
    text.insert(text.end(), name.begin(), name.end());
    text.insert(text.end(), value.begin(), value.end());
  }
  text.insert(text.end(), private_key.begin(), private_key.end());
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(text.data(), text.size(), digest.data());
  std::string hex;
  for (const unsigned char byte : digest) hex += fmt::format("{:02x}", byte);
  return hex;
}

net::Response ApiReply(int code, const std::string& message) {
  json::JsonWriter body;
  body.BeginObject().Member("Action", "DeleteSecondaryIpResponse").Member("RetCode", code);
  if (code != 0) body.Member("Message", message);
  return {.status = 200,
          .headers = {{"X-UCLOUD-REQUEST-UUID", "stand-in-request"}},
          .body = body.EndObject().Take()};
}

}  // namespace

UcloudStandIn::UcloudStandIn()
    : server_([this](const net::Request& request, Responder& responder) {
        const auto response = Answer(request);
        if (response) responder.Send(response->status, response->body, response->headers);
      }) {}

UcloudStandIn::~UcloudStandIn() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  fault_changed_.notify_all();
}

std::optional<net::Response> UcloudStandIn::Answer(const net::Request& request) {
  std::unique_lock lock(mutex_);
  ++requests_;
  if (request.method == "GET") return AnswerMetadata(request.target);
  const Parameters parameters = ParseForm(request.body);
  const std::string violation = FindViolation(request, parameters);
  if (violation.empty()) return DeleteSecondaryIp(parameters, lock);
  violations_.push_back(violation);
  return ApiReply(kRefused, violation);
}

net::Response UcloudStandIn::AnswerMetadata(const std::string& path) {
  if (path == "/meta-data/v1.json") {
    return {.status = 200,
            .body = fmt::format(R"({{"region":"{}","instance-id":"uhost-a",)"
                                R"("uhost":{{"project-id":"{}"}}}})",
                                kRegion, kProjectId)};
  }
  if (path != "/meta-data/v1/uam/security-credentials/Uk8sServiceCharacter") return {.status = 404};
  if (!role_lifetime_) return {.status = 200, .body = R"({"RetCode":1,"Message":"no role"})"};
  const std::string serial = std::to_string(role_keys_.size() + 1);
  const Keys& keys = role_keys_.emplace_back(
      Keys{"role-public-" + serial, "role-private-" + serial, "role-token-" + serial});
  // The cloud's spelling of these names is not certain, so one differs in case.
  return {.status = 200,
          .body = fmt::format(R"({{"RetCode":0,"Data":{{"PublicKey":"{}","PrivateKey":"{}",)"
                              R"("securityToken":"{}","Expiration":{}}}}})",
                              keys.public_key, keys.private_key, keys.security_token,
                              std::time(nullptr) + role_lifetime_->count())};
}

std::string UcloudStandIn::FindViolation(const net::Request& request, Parameters parameters) const {
  if (request.method != "POST" || request.target != "/?Action=DeleteSecondaryIp") {
    return "wrong request line: " + request.method + " " + request.target;
  }
  if (net::FindHeader(request.headers, "Content-Type") != "application/x-www-form-urlencoded") {
    return "wrong Content-Type";
  }
  for (const auto& [name, value] : parameters) {
    if (value.empty()) return "empty parameter " + name;
  }
  for (const char* name : {"Action", "Region", "ProjectId", "Zone", "Mac", "Ip", "SubnetId",
                           "PublicKey", "Signature"}) {
    if (!parameters.contains(name)) return fmt::format("missing parameter {}", name);
  }

  const auto role = std::ranges::find(role_keys_, parameters["PublicKey"], &Keys::public_key);
  const Keys& keys = role == role_keys_.end() ? account_keys_.back() : *role;
  if (parameters["PublicKey"] != keys.public_key) return "unknown PublicKey";
  if (parameters["Signature"] != Signature(parameters, keys.private_key)) return "wrong Signature";

  Parameters expected = {{"Action", "DeleteSecondaryIp"},
                         {"Region", kRegion},
                         {"ProjectId", kProjectId},
                         {"SecurityToken", keys.security_token}};
  if (const auto found = addresses_.find(parameters["Ip"]); found != addresses_.end()) {
    const Address& address = found->second;
    expected.insert({{"Mac", address.mac},
                     {"Zone", address.zone},
                     {"SubnetId", address.subnet_id},
                     {"VPCId", address.vpc_id}});
  }
  for (const auto& [name, value] : expected) {
    if (parameters[name] != value) return "wrong " + name + " for " + parameters["Ip"];
  }
  return "";
}

std::optional<net::Response> UcloudStandIn::DeleteSecondaryIp(Parameters parameters,
                                                              std::unique_lock<std::mutex>& lock) {
  const std::string ip = parameters["Ip"];
  ++calls_[ip];
  last_signer_ = parameters["PublicKey"];
  AwaitOtherFault(ip, Fault::kHold, lock);
  switch (faults_[ip]) {
    case Fault::kNone:
      return ApiReply(Free(ip, lock) ? 0 : kNoSuchAddress, "no such address");
    case Fault::kErrorCode:
      return ApiReply(kInternalError, "internal error for " + parameters["PublicKey"] + " " +
                                          parameters["SecurityToken"]);
    case Fault::kBadGateway:
      return net::Response{.status = 502, .body = "<html>Bad Gateway</html>"};
    case Fault::kLoseReply:
    case Fault::kFreeThenHangUp:
      Free(ip, lock);
      AwaitOtherFault(ip, Fault::kFreeThenHangUp, lock);
      break;
    case Fault::kHold:
      break;
  }
  return std::nullopt;
}

void UcloudStandIn::AwaitOtherFault(const std::string& ip, Fault fault,
                                    std::unique_lock<std::mutex>& lock) {
  fault_changed_.wait(lock, [&] { return stopping_ || faults_[ip] != fault; });
}

bool UcloudStandIn::Free(const std::string& ip, std::unique_lock<std::mutex>& lock) {
  if (const auto observer = before_freeing_; observer && addresses_.contains(ip)) {
    lock.unlock();
    observer(ip);
    lock.lock();
  }
  return addresses_.erase(ip) > 0;
}

void UcloudStandIn::Allocate(const Address& address) {
  const std::lock_guard lock(mutex_);
  addresses_[address.ip] = address;
}

void UcloudStandIn::SetFault(const std::string& ip, Fault fault) {
  const std::lock_guard lock(mutex_);
  faults_[ip] = fault;
  fault_changed_.notify_all();
}

void UcloudStandIn::BeforeFreeing(std::function<void(const std::string&)> observer) {
  const std::lock_guard lock(mutex_);
  before_freeing_ = std::move(observer);
}

void UcloudStandIn::SetKeys(const Keys& keys) {
  const std::lock_guard lock(mutex_);
  account_keys_.push_back(keys);
}

void UcloudStandIn::WriteKeys(const std::string& directory) const {
  const std::lock_guard lock(mutex_);
  testing::WriteFile(directory + "/publicKey", account_keys_.back().public_key + "\n");
  testing::WriteFile(directory + "/privateKey", account_keys_.back().private_key + "\n");
}

void UcloudStandIn::OfferRole(std::chrono::seconds lifetime) {
  const std::lock_guard lock(mutex_);
  role_lifetime_ = lifetime;
}

bool UcloudStandIn::Has(const std::string& ip) const {
  const std::lock_guard lock(mutex_);
  return addresses_.contains(ip);
}

int UcloudStandIn::CallsFor(const std::string& ip) const {
  const std::lock_guard lock(mutex_);
  return calls_.contains(ip) ? calls_.at(ip) : 0;
}

int UcloudStandIn::requests() const {
  const std::lock_guard lock(mutex_);
  return requests_;
}

int UcloudStandIn::role_fetches() const {
  const std::lock_guard lock(mutex_);
  return static_cast<int>(role_keys_.size());
}

std::string UcloudStandIn::last_signer() const {
  const std::lock_guard lock(mutex_);
  return last_signer_;
}

std::vector<std::string> UcloudStandIn::secrets() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> secrets;
  for (const auto* list : {&account_keys_, &role_keys_}) {
    for (const Keys& keys : *list) {
      secrets.insert(secrets.end(), {keys.public_key, keys.private_key, keys.security_token});
    }
  }
  std::erase(secrets, "");
  return secrets;
}

std::vector<std::string> UcloudStandIn::violations() const {
  const std::lock_guard lock(mutex_);
  return violations_;
}

}  // namespace davit::test
