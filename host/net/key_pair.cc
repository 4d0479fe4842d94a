#include "host/net/key_pair.h"

#include <openssl/bn.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <ctime>

#include "host/base/text.h"
#include "host/net/certificates.h"
#include "host/net/url.h"

namespace davit::net {
namespace {

void Check(bool succeeded) {
  if (succeeded) return;
  throw base::StatusError(base::ErrorKind::kFailed,
                          "cannot make a certificate: " + TakeLibraryError());
}

template <typename Write>
std::string Pem(const Write& write) {
  const BioPtr memory(BIO_new(BIO_s_mem()));
  Check(memory && write(memory.get()) == 1);
  char* data = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &data);
  return {data, static_cast<size_t>(size)};
}

std::string PemOf(X509* certificate) {
  return Pem([&](BIO* out) { return PEM_write_bio_X509(out, certificate); });
}

std::time_t UnixTime(WallTime time) { return time.time_since_epoch().count(); }

WallTime TimeOf(const ASN1_TIME* time) {
  std::tm parts{};
  ASN1_TIME_to_tm(time, &parts);
  return WallTime(std::chrono::seconds(timegm(&parts)));
}

// A certificate and its new key, until it is signed.
class Draft {
 public:
  explicit Draft(const CertificateRequest& request) {
    constexpr int kSerialBits = 127;
    X509* const raw = certificate_.get();
    const std::unique_ptr<BIGNUM, Freer<BN_free>> serial(BN_new());
    Check(key_ && raw != nullptr && serial && X509_set_version(raw, X509_VERSION_3) == 1 &&
          BN_rand(serial.get(), kSerialBits, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
          BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(raw)) != nullptr &&
          ASN1_TIME_set(X509_getm_notBefore(raw), UnixTime(request.not_before)) != nullptr &&
          ASN1_TIME_set(X509_getm_notAfter(raw), UnixTime(request.not_after)) != nullptr &&
          X509_set_pubkey(raw, key_.get()) == 1);
    AddToSubject("CN", request.common_name);
    for (const std::string& organization : request.organizations) AddToSubject("O", organization);
  }

  void AddExtension(int id, const std::string& value) {
    const std::unique_ptr<X509_EXTENSION, Freer<X509_EXTENSION_free>> extension(
        X509V3_EXT_conf_nid(nullptr, nullptr, id, value.c_str()));
    Check(extension && X509_add_ext(certificate_.get(), extension.get(), -1) == 1);
  }

  KeyPair Sign(X509* issuer, EVP_PKEY* issuer_key) {
    Check(X509_set_issuer_name(certificate_.get(), X509_get_subject_name(issuer)) == 1 &&
          X509_sign(certificate_.get(), issuer_key, EVP_sha256()) > 0);
    return {PemOf(certificate_.get()), Pem([&](BIO* out) {
              return PEM_write_bio_PrivateKey(out, key_.get(), nullptr, nullptr, 0, nullptr,
                                              nullptr);
            })};
  }

  KeyPair SelfSign() { return Sign(certificate_.get(), key_.get()); }

 private:
  void AddToSubject(const char* field, const std::string& value) {
    Check(X509_NAME_add_entry_by_txt(
              X509_get_subject_name(certificate_.get()), field, MBSTRING_UTF8,
              reinterpret_cast<const unsigned char*>(value.c_str()), -1, -1, 0) == 1);
  }

  const KeyPtr key_{EVP_EC_gen("P-256")};
  const CertificatePtr certificate_{X509_new()};
};

struct StackFreer {
  void operator()(STACK_OF(X509) * stack) const { sk_X509_free(stack); }
};

}  // namespace

KeyPair NewAuthority(const CertificateRequest& request) {
  Draft draft(request);
  draft.AddExtension(NID_basic_constraints, "critical,CA:TRUE");
  draft.AddExtension(NID_key_usage, "critical,keyCertSign");
  return draft.SelfSign();
}

KeyPair IssueCertificate(const KeyPair& authority, const CertificateRequest& request) {
  const std::vector<CertificatePtr> issuers = ParseCertificates(authority.certificate);
  const KeyPtr issuer_key = ParsePrivateKey(authority.key);
  Check(!issuers.empty() && issuer_key);
  Draft draft(request);
  draft.AddExtension(NID_ext_key_usage, request.hosts.empty() ? "clientAuth" : "serverAuth");
  std::vector<std::string> names = request.hosts;
  for (std::string& name : names) name.insert(0, ParseIpAddress(name) ? "IP:" : "DNS:");
  if (!names.empty()) draft.AddExtension(NID_subject_alt_name, base::Join(names, ","));
  return draft.Sign(issuers.front().get(), issuer_key.get());
}

base::Result<Validity> ValidityOf(const KeyPair& pair) {
  const std::vector<CertificatePtr> chain = ParseCertificates(pair.certificate);
  if (chain.empty()) return base::Invalid("the certificate is not in PEM");
  const KeyPtr key = ParsePrivateKey(pair.key);
  if (!key) return base::Invalid("the key is no unencrypted PEM private key");
  X509* const leaf = chain.front().get();
  if (X509_check_private_key(leaf, key.get()) != 1) {
    return base::Invalid("the key does not belong to the certificate");
  }
  return Validity{TimeOf(X509_get0_notBefore(leaf)), TimeOf(X509_get0_notAfter(leaf))};
}

base::Status VerifyServer(const std::string& chain, const std::string& authorities,
                          const std::string& host, WallTime now) {
  const std::vector<CertificatePtr> sent = ParseCertificates(chain);
  const std::vector<CertificatePtr> trusted = ParseCertificates(authorities);
  if (sent.empty()) return base::Invalid("the certificate is not in PEM");
  if (trusted.empty()) return base::Invalid("the certificate authority holds no PEM certificate");
  const std::unique_ptr<X509_STORE, Freer<X509_STORE_free>> store(X509_STORE_new());
  const std::unique_ptr<STACK_OF(X509), StackFreer> intermediates(sk_X509_new_null());
  const std::unique_ptr<X509_STORE_CTX, Freer<X509_STORE_CTX_free>> check(X509_STORE_CTX_new());
  if (!store || !intermediates || !check) throw std::bad_alloc();
  X509_STORE_set_check_issued(store.get(), IsIssuedBy);
  X509_STORE_set_flags(store.get(), X509_V_FLAG_PARTIAL_CHAIN);
  for (const CertificatePtr& one : trusted) X509_STORE_add_cert(store.get(), one.get());
  for (const CertificatePtr& one : sent) sk_X509_push(intermediates.get(), one.get());
  X509_STORE_CTX_init(check.get(), store.get(), sent.front().get(), intermediates.get());
  X509_STORE_CTX_set_purpose(check.get(), X509_PURPOSE_SSL_SERVER);
  X509_VERIFY_PARAM* const wanted = X509_STORE_CTX_get0_param(check.get());
  X509_VERIFY_PARAM_set_time(wanted, UnixTime(now));
  X509_VERIFY_PARAM_set_hostflags(wanted, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
  if (ParseIpAddress(host)) {
    X509_VERIFY_PARAM_set1_ip_asc(wanted, host.c_str());
  } else {
    X509_VERIFY_PARAM_set1_host(wanted, host.c_str(), host.size());
  }
  if (X509_verify_cert(check.get()) == 1) return base::Ok{};
  return base::Invalid(ExplainRefusal(check.get(), host));
}

std::vector<std::string> SplitCertificates(const std::string& pem) {
  std::vector<std::string> blocks;
  for (const CertificatePtr& one : ParseCertificates(pem)) blocks.push_back(PemOf(one.get()));
  return blocks;
}

}  // namespace davit::net
