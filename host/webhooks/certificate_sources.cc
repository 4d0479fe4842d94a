#include "host/webhooks/certificate_sources.h"

#include <array>

#include "davit/text.h"
#include "davit/times.h"
#include "host/base/encoding.h"
#include "host/json/json_writer.h"
#include "host/os/file_watch.h"
#include "host/os/files.h"

namespace davit::webhooks {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::days kCertificateLife(365);
constexpr std::chrono::days kAuthorityLife(3650);
constexpr std::chrono::hours kClockSkew(1);
// What is unchanged can still become valid, or due for renewal.
constexpr base::Duration kRecheck = 10s;

class FileSource final : public CertificateSource {
 public:
  FileSource(std::string folder, const base::Clock& clock, observe::MetricSet& metrics)
      : folder_(std::move(folder)),
        clock_(clock),
        reads_(metrics.Counter("certwatcher_read_certificate_total", "Reads of certDir.")),
        errors_(metrics.Counter("certwatcher_read_certificate_errors_total",
                                "Reads of certDir that gave no usable certificate.")) {
    for (const char* name : kNames) files_.Track(folder_ + "/" + name);
  }

  std::string Step(ServingCertificate& serving, bool /*leading*/,
                   const net::CallOptions& /*options*/) override {
    os::FileWatch files = files_.Refreshed();
    if (files == files_ && clock_.Now() < read_again_at_) return problem_;
    files_ = std::move(files);
    const base::Status read = Read(serving);
    reads_.Increment();
    if (!read) errors_.Increment();
    read_again_at_ = read ? base::TimePoint::max() : clock_.Now() + kRecheck;
    problem_ = read ? "" : "webhooks.certDir: " + read.error().message;
    return problem_;
  }

 private:
  static constexpr std::array kNames = {"tls.crt", "tls.key", "ca.crt"};

  base::Status Read(ServingCertificate& serving) const {
    constexpr size_t kMaxBytes = size_t{64} << 10U;  // The authorities must fit an annotation.
    std::vector<std::string> texts;
    for (const char* name : kNames) {
      const std::string path = folder_ + "/" + name;
      auto text = os::ReadFile(path, kMaxBytes);
      if (!text) return base::Failed(path + ": " + text.error().message);
      texts.push_back(std::move(*text));
    }
    return serving.Offer({{texts[0], texts[1]}, texts[2]});
  }

  const std::string folder_;
  const base::Clock& clock_;
  prometheus::Counter& reads_;
  prometheus::Counter& errors_;
  os::FileWatch files_;
  base::TimePoint read_again_at_ = base::TimePoint::min();
  std::string problem_;
};

// Any replica creates the Secret, so that none waits for a leader. Only the leader renews it.
class SecretSource final : public CertificateSource {
 public:
  SecretSource(const Settings& settings, const Cluster& cluster)
      : name_(settings.SecretName()),
        server_name_(settings.ServerName()),
        clock_(cluster.clock),
        secrets_(cluster, ByName(kSecrets, settings.name_space(), name_), {{"data"}}) {}

  std::string Step(ServingCertificate& serving, bool leading,
                   const net::CallOptions& options) override {
    if (!secrets_.synced()) return secrets_.problem();
    std::string secret = secrets_.Get(name_);
    if (secret == seen_ && clock_.Now() < check_at_) return problem_;
    seen_ = std::move(secret);
    const base::Status done = Follow(json::JsonView::Trusted(seen_), serving, leading, options);
    check_at_ = clock_.Now() + (done ? kRecheck : 2s);
    problem_ =
        done || IsConflict(done.error()) ? "" : "the Secret " + name_ + ": " + done.error().message;
    return problem_;
  }

 private:
  base::Status Follow(json::JsonView secret, ServingCertificate& serving, bool leading,
                      const net::CallOptions& options) {
    const auto read = [&](const char* key) {
      return base::Base64Decode(secret["data"][key].String()).value_or("");
    };
    const StoredCredentials stored{{{read("tls.crt"), read("tls.key")}, read("ca.crt")},
                                   read("ca.key")};
    const auto renewed = Renew(stored, server_name_, WallTimeOf(clock_));
    if (!renewed) return serving.Offer(stored);
    if (secret.exists() && !leading) {
      // The leader may never store one for this replica, if its config has another name.
      return serving.Offer(stored) || serving.IsUsable() ? base::Ok{} : serving.Offer(*renewed);
    }
    const auto written = secret.exists() ? secrets_.Patch(name_, Body(*renewed, secret), options)
                                         : secrets_.Create(Body(*renewed, secret), options);
    if (!written) return written.error();
    return serving.Offer(*renewed);
  }

  std::string Body(const StoredCredentials& content, json::JsonView existing) const {
    json::JsonWriter out;
    out.BeginObject().Key("metadata").BeginObject().Member("name", name_);
    if (existing.exists()) {
      out.Member("resourceVersion", existing["metadata"]["resourceVersion"]).EndObject();
    } else {
      out.EndObject().Member("type", "kubernetes.io/tls");
    }
    out.Key("data").BeginObject();
    out.Member("tls.crt", Base64Encode(content.server.certificate));
    out.Member("tls.key", Base64Encode(content.server.key));
    out.Member("ca.crt", Base64Encode(content.authorities));
    out.Member("ca.key", Base64Encode(content.authority_key));
    return out.EndObject().EndObject().Take();
  }

  const std::string name_;
  const std::string server_name_;
  const base::Clock& clock_;
  Objects secrets_;
  std::string seen_;
  base::TimePoint check_at_ = base::TimePoint::min();
  std::string problem_;
};

}  // namespace

std::unique_ptr<CertificateSource> CertificateSource::For(const Settings& settings,
                                                          const Cluster& cluster,
                                                          observe::MetricSet& metrics) {
  if (settings.cert_dir.empty()) return std::make_unique<SecretSource>(settings, cluster);
  return std::make_unique<FileSource>(settings.cert_dir, cluster.clock, metrics);
}

std::optional<StoredCredentials> Renew(const StoredCredentials& stored,
                                       const std::string& server_name, net::WallTime now) {
  const auto life = net::ValidityOf(stored.server);
  if (life && now < life->not_after - (life->not_after - life->not_before) / 3 &&
      net::VerifyServer(stored.server.certificate, stored.authorities, server_name, now)) {
    return std::nullopt;
  }
  const auto issue = [&](const net::KeyPair& authority) {
    const net::KeyPair server = net::IssueCertificate(
        authority, {"Davit webhooks", {}, {server_name}, now - kClockSkew, now + kCertificateLife});
    return StoredCredentials{{server, authority.certificate}, authority.key};
  };
  if (const net::KeyPair authority{stored.authorities, stored.authority_key};
      net::ValidityOf(authority)) {
    StoredCredentials renewed = issue(authority);
    const auto holds_at = [&](net::WallTime time) {
      return net::VerifyServer(renewed.server.certificate, renewed.authorities, server_name, time);
    };
    if (holds_at(now) && holds_at(now + kCertificateLife - 1s)) return renewed;
  }
  return issue(net::NewAuthority(
      {"Davit webhook CA " + FormatTime(now), {}, {}, now - kClockSkew, now + kAuthorityLife}));
}

}  // namespace davit::webhooks
