#include "host/net/certificates.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <array>
#include <sstream>

#include "host/base/text.h"

namespace davit::net {
namespace {

// Without blank lines, which OpenSSL takes for the end of a block's headers.
std::vector<std::string> SplitPemBlocks(std::string_view pem) {
  std::vector<std::string> blocks(1);
  std::istringstream lines{std::string(pem)};
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("-----BEGIN ")) blocks.emplace_back();
    if (line.find_first_not_of(" \t\r") != std::string::npos) blocks.back() += line + '\n';
  }
  return blocks;
}

BioPtr OpenText(const std::string& text) {
  return BioPtr(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

// Without this, OpenSSL would ask on the terminal.
int NoPassword(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

std::string SubjectOf(const X509* certificate) {
  std::array<char, 256> text{};
  X509_NAME_oneline(X509_get_subject_name(certificate), text.data(), text.size());
  return base::Quote(text.data());
}

std::vector<std::string> AlternativeNames(const X509* certificate) {
  const std::unique_ptr<GENERAL_NAMES, Freer<GENERAL_NAMES_free>> all(static_cast<GENERAL_NAMES*>(
      X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)));
  std::vector<std::string> names;
  for (int i = 0; i < sk_GENERAL_NAME_num(all.get()); ++i) {
    int type = 0;
    const void* const value = GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(all.get(), i), &type);
    if (type != GEN_DNS && type != GEN_IPADD) continue;
    const unsigned char* const bytes =
        ASN1_STRING_get0_data(static_cast<const ASN1_STRING*>(value));
    const int size = ASN1_STRING_length(static_cast<const ASN1_STRING*>(value));
    std::array<char, INET6_ADDRSTRLEN> address{};
    if (type == GEN_DNS) {
      names.emplace_back(bytes, bytes + size);
    } else if (size == sizeof(in_addr) || size == sizeof(in6_addr)) {
      names.emplace_back(inet_ntop(size == sizeof(in_addr) ? AF_INET : AF_INET6, bytes,
                                   address.data(), address.size()));
    }
  }
  return names;
}

std::string ExplainNames(const X509* certificate) {
  constexpr size_t kMaxBytes = 500;
  const std::string names = base::Join(AlternativeNames(certificate));
  if (names.empty()) return "it has no subjectAltName; reissue it with one";
  return fmt::format("it is for {}{}{}", base::Printable(names.substr(0, kMaxBytes)),
                     names.size() > kMaxBytes ? "..." : "",
                     names.find('*') == std::string::npos
                         ? ""
                         : "; a * stands for one label of letters, digits and \"-\", and needs two "
                           "labels after it");
}

std::string_view ExplainPurpose(X509* certificate) {
  if ((X509_get_extended_key_usage(certificate) & XKU_SSL_SERVER) == 0) {
    return "its extendedKeyUsage lacks serverAuth; reissue it with that";
  }
  constexpr unsigned kForTls = KU_DIGITAL_SIGNATURE | KU_KEY_ENCIPHERMENT | KU_KEY_AGREEMENT;
  if ((X509_get_extension_flags(certificate) & EXFLAG_NSCERT) != 0 &&
      (X509_get_key_usage(certificate) & kForTls) != 0) {
    return "its nsCertType rules out a server, which kubectl ignores and OpenSSL does not; reissue "
           "it without nsCertType";
  }
  return "its keyUsage lacks digitalSignature; reissue it with that";
}

// Explains a verification error that concerns one certificate of the chain.
std::string ExplainFault(int fault, X509* certificate) {
  switch (fault) {
    case X509_V_ERR_INVALID_PURPOSE:
      return std::string(ExplainPurpose(certificate));
    case X509_V_ERR_EE_KEY_TOO_SMALL:
    case X509_V_ERR_CA_KEY_TOO_SMALL:
      return fmt::format("its key of {} bits is too weak for OpenSSL; reissue it with a longer one",
                         EVP_PKEY_get_bits(X509_get0_pubkey(certificate)));
    case X509_V_ERR_CA_MD_TOO_WEAK:
      return "the digest of its signature is too weak for OpenSSL; reissue it with SHA-256";
    case X509_V_ERR_CERT_HAS_EXPIRED:
      return "it has expired; renew it, and remove the old one wherever it is listed";
    case X509_V_ERR_CERT_NOT_YET_VALID:
      return "it is not yet valid; check this machine's clock";
    case X509_V_ERR_INVALID_CA:
    case X509_V_ERR_KEYUSAGE_NO_CERTSIGN:
      return "it may not sign certificates; reissue it with CA:TRUE and keyCertSign";
    case X509_V_ERR_PERMITTED_VIOLATION:
    case X509_V_ERR_EXCLUDED_VIOLATION:
      return "its subject or one of its names breaks its authority's nameConstraints; reissue it "
             "within them";
    default:
      return X509_verify_cert_error_string(fault);
  }
}

}  // namespace

std::string TakeLibraryError() {
  const char* const reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "unknown error";
}

bool UseCertificate(SSL_CTX* context, const std::vector<CertificatePtr>& chain, EVP_PKEY* key) {
  ERR_clear_error();
  bool accepted = SSL_CTX_use_certificate(context, chain[0].get()) == 1 &&
                  SSL_CTX_use_PrivateKey(context, key) == 1;
  for (size_t i = 1; accepted && i < chain.size(); ++i) {
    accepted = SSL_CTX_add1_chain_cert(context, chain[i].get()) == 1;
  }
  return accepted;
}

std::vector<CertificatePtr> ParseCertificates(std::string_view pem) {
  std::vector<CertificatePtr> certificates;
  for (const std::string& block : SplitPemBlocks(pem)) {
    if (X509* const next = PEM_read_bio_X509(OpenText(block).get(), nullptr, NoPassword, nullptr)) {
      certificates.emplace_back(next);
    }
  }
  return certificates;
}

KeyPtr ParsePrivateKey(std::string_view pem) {
  for (const std::string& block : SplitPemBlocks(pem)) {
    if (block.find("PRIVATE KEY-----") == std::string::npos) continue;
    // The content decides the key's form, since tools mislabel it.
    char* label = nullptr;
    char* headers = nullptr;
    unsigned char* content = nullptr;
    long size = 0;
    if (PEM_read_bio(OpenText(block).get(), &label, &headers, &content, &size) != 1) continue;
    const unsigned char* unread = content;
    KeyPtr key(d2i_AutoPrivateKey(nullptr, &unread, size));
    OPENSSL_free(label);
    OPENSSL_free(headers);
    OPENSSL_clear_free(content, size);
    if (key) return key;
  }
  return nullptr;
}

int IsIssuedBy(X509_STORE_CTX* /*verification*/, X509* certificate, X509* issuer) {
  if (X509_NAME_cmp(X509_get_issuer_name(certificate), X509_get_subject_name(issuer)) != 0) {
    return 0;
  }
  // A wrong candidate is no failure of the handshake.
  ERR_set_mark();
  EVP_PKEY* const key = X509_get0_pubkey(issuer);
  const bool signed_it = key != nullptr && X509_verify(certificate, key) == 1;
  ERR_pop_to_mark();
  return signed_it ? 1 : 0;
}

std::string ExplainRefusal(X509_STORE_CTX* verification, std::string_view server_name) {
  constexpr const char* kUnknown = "the certificate is signed by an unknown authority";
  const int fault = X509_STORE_CTX_get_error(verification);
  X509* const certificate = X509_STORE_CTX_get_current_cert(verification);
  if (certificate == nullptr) return X509_verify_cert_error_string(fault);
  switch (fault) {
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return fmt::format("the certificate is not valid for {}: {}", server_name,
                         ExplainNames(certificate));
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
      if (IsIssuedBy(verification, certificate, certificate) == 1) return kUnknown;
      return fmt::format(
          "the certificate {} has its issuer's subject, so OpenSSL takes it for self-signed; "
          "reissue it with a subject of its own",
          SubjectOf(certificate));
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
    case X509_V_ERR_CERT_SIGNATURE_FAILURE:
      return kUnknown;
    default:
      return fmt::format("the {} certificate {} is refused: {}",
                         X509_STORE_CTX_get_error_depth(verification) == 0 ? "server" : "authority",
                         SubjectOf(certificate), ExplainFault(fault, certificate));
  }
}

}  // namespace davit::net
