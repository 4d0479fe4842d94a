#include "sdk/testkit/audit_log.h"

#include <fstream>

namespace davit::testing::internal {

Json AuditLog::Policy(const std::string& unaudited_user) {
  const Json unaudited = {{"level", "None"},
                          {"users", Json::Array({"system:apiserver", unaudited_user})}};
  return {{"apiVersion", "audit.k8s.io/v1"},
          {"kind", "Policy"},
          {"rules", Json::Array({unaudited, {{"level", "Metadata"}}})}};
}

std::vector<AuditedRequest> AuditLog::RequestsOf(const std::string& user) {
  const std::scoped_lock lock(mutex_);
  // Only up to its present end, since a busy server can write faster than this reads.
  std::ifstream file(path_, std::ios::ate);
  const std::streamoff end = file.tellg();
  file.seekg(offset_);
  for (std::string line; offset_ < end && std::getline(file, line) && !file.eof();) {
    offset_ += static_cast<std::streamoff>(line.size() + 1);
    // A server that was killed may have left half a line.
    if (const std::optional<Json> entry = Json::TryParse(line)) Note(*entry);
  }
  return requests_[user];
}

void AuditLog::Note(const Json& entry) {
  std::vector<AuditedRequest>& requests = requests_[entry["user"]["username"].AsString()];
  const auto [position, is_new] = positions_.try_emplace(
      entry["user"]["username"].AsString() + entry["auditID"].AsString(), requests.size());
  if (is_new) requests.emplace_back();
  const Json& object = entry["objectRef"];
  requests[position->second] = {.verb = entry["verb"].AsString(),
                                .resource = object["resource"].AsString(),
                                .subresource = object["subresource"].AsString(),
                                .name_space = object["namespace"].AsString(),
                                .name = object["name"].AsString(),
                                .uri = entry["requestURI"].AsString(),
                                .code = static_cast<int>(entry["responseStatus"]["code"].AsInt())};
}

}  // namespace davit::testing::internal
