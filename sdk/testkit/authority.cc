#include "sdk/testkit/authority.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <cstdint>
#include <stdexcept>

namespace davit::testing::internal {
namespace {

void Check(bool succeeded) {
  if (succeeded) return;
  const char* const reason = ERR_reason_error_string(ERR_get_error());
  throw std::runtime_error(
      fmt::format("cannot make a certificate: {}", reason != nullptr ? reason : "unknown cause"));
}

uint64_t RandomNumber() {
  uint64_t number = 0;
  Check(RAND_bytes(reinterpret_cast<unsigned char*>(&number), sizeof number) == 1);
  return number;
}

std::shared_ptr<EVP_PKEY> NewKey() {
  std::shared_ptr<EVP_PKEY> key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  Check(key != nullptr);
  return key;
}

void AddToSubject(X509* certificate, const char* field, const std::string& value) {
  Check(X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), field, MBSTRING_UTF8,
                                   reinterpret_cast<const unsigned char*>(value.c_str()), -1, -1,
                                   0) == 1);
}

void AddExtension(X509* certificate, int id, const char* value) {
  const std::shared_ptr<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, nullptr, id, value),
                                                  X509_EXTENSION_free);
  Check(extension && X509_add_ext(certificate, extension.get(), -1) == 1);
}

std::shared_ptr<X509> NewCertificate(const std::string& name, EVP_PKEY* key) {
  constexpr long kDay = 24L * 60 * 60;
  std::shared_ptr<X509> certificate(X509_new(), X509_free);
  X509* const raw = certificate.get();
  Check(raw != nullptr && X509_set_version(raw, X509_VERSION_3) == 1 &&
        ASN1_INTEGER_set_uint64(X509_get_serialNumber(raw), RandomNumber()) == 1 &&
        X509_gmtime_adj(X509_getm_notBefore(raw), -kDay) != nullptr &&
        X509_gmtime_adj(X509_getm_notAfter(raw), 365 * kDay) != nullptr &&
        X509_set_pubkey(raw, key) == 1);
  AddToSubject(raw, "CN", name);
  return certificate;
}

template <typename Write>
std::string Pem(const Write& write) {
  const std::shared_ptr<BIO> memory(BIO_new(BIO_s_mem()), BIO_free);
  Check(memory && write(memory.get()) == 1);
  char* data = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &data);
  return {data, static_cast<size_t>(size)};
}

// Returns the signed certificate's PEM.
std::string Sign(X509* certificate, X509* issuer, EVP_PKEY* issuer_key) {
  Check(X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) == 1 &&
        X509_sign(certificate, issuer_key, EVP_sha256()) > 0);
  return Pem([&](BIO* out) { return PEM_write_bio_X509(out, certificate); });
}

}  // namespace

std::string RandomToken() { return fmt::format("{:016x}{:016x}", RandomNumber(), RandomNumber()); }

Authority::Authority()
    : key_(NewKey()), certificate_(NewCertificate("test CA " + RandomToken(), key_.get())) {
  AddExtension(certificate_.get(), NID_basic_constraints, "critical,CA:TRUE");
  AddExtension(certificate_.get(), NID_key_usage, "critical,keyCertSign");
  certificate_pem_ = Sign(certificate_.get(), certificate_.get(), key_.get());
}

Identity Authority::IssueServer() const {
  return Issue("kube-apiserver", {}, "serverAuth", "IP:127.0.0.1,IP:::1,DNS:localhost");
}

Identity Authority::IssueClient(const std::string& user,
                                const std::vector<std::string>& groups) const {
  return Issue(user, groups, "clientAuth", nullptr);
}

Identity Authority::Issue(const std::string& name, const std::vector<std::string>& groups,
                          const char* usage, const char* alternative_names) const {
  const std::shared_ptr<EVP_PKEY> key = NewKey();
  const std::shared_ptr<X509> certificate = NewCertificate(name, key.get());
  for (const std::string& group : groups) AddToSubject(certificate.get(), "O", group);
  AddExtension(certificate.get(), NID_ext_key_usage, usage);
  if (alternative_names != nullptr) {
    AddExtension(certificate.get(), NID_subject_alt_name, alternative_names);
  }
  return {.certificate = Sign(certificate.get(), certificate_.get(), key_.get()),
          .key = Pem([&](BIO* out) {
            return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
          })};
}

}  // namespace davit::testing::internal
