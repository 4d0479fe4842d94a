// Parses and checks certificates for the rest of this folder. Each function may leave errors in
// OpenSSL's queue.
#pragma once

#include <openssl/ssl.h>
#include <openssl/x509.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace davit::net {

template <auto Free>
struct Freer {
  void operator()(auto* object) const { Free(object); }
};
using BioPtr = std::unique_ptr<BIO, Freer<BIO_free>>;
using CertificatePtr = std::unique_ptr<X509, Freer<X509_free>>;
using KeyPtr = std::unique_ptr<EVP_PKEY, Freer<EVP_PKEY_free>>;
using ContextPtr = std::unique_ptr<SSL_CTX, Freer<SSL_CTX_free>>;
using SslPtr = std::unique_ptr<SSL, Freer<SSL_free>>;

// OpenSSL's queue of errors belongs to the thread, which plugins use too, and anything left in it
// turns "no data yet" into a failure. So empty the queue before each call whose failure counts.
std::string TakeLibraryError();

// Makes `context` present `chain`, whose first certificate is that of `key`.
bool UseCertificate(SSL_CTX* context, const std::vector<CertificatePtr>& chain, EVP_PKEY* key);

// Like Go, these skip the PEM blocks that are damaged or of another type.
std::vector<CertificatePtr> ParseCertificates(std::string_view pem);
KeyPtr ParsePrivateKey(std::string_view pem);

// For X509_STORE_set_check_issued. OpenSSL commits to the first issuer whose name and key id fit,
// though several may share a name. This picks the one whose key made the signature, as Go does.
int IsIssuedBy(X509_STORE_CTX* verification, X509* certificate, X509* issuer);

// Why a verification failed, and how to fix it.
std::string ExplainRefusal(X509_STORE_CTX* verification, std::string_view server_name);

}  // namespace davit::net
