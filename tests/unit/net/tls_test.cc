#include "host/net/tls.h"

#include <gmock/gmock.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <map>
#include <utility>

#include "host/net/certificates.h"

namespace davit::net {
namespace {

using ::testing::HasSubstr;
using Extensions = std::map<int, std::string>;

std::string Drain(BIO* bio) {
  std::string bytes(BIO_pending(bio), '\0');
  BIO_read(bio, bytes.data(), static_cast<int>(bytes.size()));
  return bytes;
}

struct Certificate {
  // Self-signed without `issuer`.
  Certificate(const char* name, const Extensions& extensions, const Certificate* issuer = nullptr,
              long valid_for = 3600) {
    if (issuer == nullptr) issuer = this;
    X509_set_version(x509.get(), X509_VERSION_3);
    X509_gmtime_adj(X509_getm_notBefore(x509.get()), -3600);
    X509_gmtime_adj(X509_getm_notAfter(x509.get()), valid_for);
    X509_set_pubkey(x509.get(), key.get());
    X509_NAME_add_entry_by_txt(X509_get_subject_name(x509.get()), "CN", MBSTRING_UTF8,
                               reinterpret_cast<const unsigned char*>(name), -1, -1, 0);
    X509_set_issuer_name(x509.get(), X509_get_subject_name(issuer->x509.get()));
    for (const auto& [id, value] : extensions) {
      const std::unique_ptr<X509_EXTENSION, Freer<X509_EXTENSION_free>> extension(
          X509V3_EXT_conf_nid(nullptr, nullptr, id, value.c_str()));
      X509_add_ext(x509.get(), extension.get(), -1);
    }
    X509_sign(x509.get(), issuer->key.get(), EVP_sha256());
    const BioPtr text(BIO_new(BIO_s_mem()));
    PEM_write_bio_X509(text.get(), x509.get());
    pem = Drain(text.get());
  }

  KeyPtr key{EVP_EC_gen("P-256")};
  CertificatePtr x509{X509_new()};
  std::string pem;
};

// A TLS server in memory that echoes, and hands over a few bytes at a time, as a network may.
class EchoServer final : public Stream {
 public:
  explicit EchoServer(const Certificate& shown) {
    SSL_use_certificate(ssl_.get(), shown.x509.get());
    SSL_use_PrivateKey(ssl_.get(), shown.key.get());
    SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_accept_state(ssl_.get());
  }

  base::Result<std::string_view> Receive(const Call& /*call*/) override {
    const int size = BIO_read(SSL_get_wbio(ssl_.get()), piece_.data(), piece_.size());
    return std::string_view(piece_.data(), std::max(size, 0));
  }

  base::Status Send(std::string_view bytes, const Call& /*call*/) override {
    BIO_write(SSL_get_rbio(ssl_.get()), bytes.data(), static_cast<int>(bytes.size()));
    std::array<char, 100> text{};
    if (const int size = SSL_read(ssl_.get(), text.data(), text.size()); size > 0) {
      SSL_write(ssl_.get(), text.data(), size);
    }
    return base::Ok{};
  }

  bool IsQuiet() const override { return true; }

 private:
  std::unique_ptr<SSL_CTX, Freer<SSL_CTX_free>> context_{SSL_CTX_new(TLS_server_method())};
  std::unique_ptr<SSL, Freer<SSL_free>> ssl_{SSL_new(context_.get())};
  std::array<char, 7> piece_{};
};

class TlsTest : public ::testing::Test {
 protected:
  base::Result<std::unique_ptr<Stream>> Connect(const std::string& trusted,
                                                const Certificate& shown,
                                                const std::string& name = "api.a.test") const {
    const auto context = TlsContext::Create({.authorities = trusted});
    if (!context) return context.error();
    return (*context)->Secure(std::make_unique<EchoServer>(shown), name, call_);
  }

  template <typename... Arguments>
  std::string Verdict(const Arguments&... arguments) const {
    const auto stream = Connect(arguments...);
    return stream ? "accepted" : stream.error().message;
  }

  Certificate ServerWith(Extensions more) const {
    more.insert(as_server_.begin(), as_server_.end());
    return {"server", more, &authority_};
  }

  const CallOptions options_{};
  const Call call_{options_};
  const Extensions as_authority_ = {{NID_basic_constraints, "CA:TRUE"}};
  const Extensions as_server_ = {{NID_subject_alt_name, "DNS:api.a.test,IP:::1"},
                                 {NID_ext_key_usage, "serverAuth"}};
  const Certificate authority_{"ca", as_authority_};
  const Certificate server_ = ServerWith({});
};

TEST_F(TlsTest, AnErrorThatOtherCodeLeftOnTheThreadDoesNotFailARead) {
  const auto stream = Connect(authority_.pem, server_);
  ASSERT_TRUE(stream) << stream.error().message;
  ASSERT_TRUE((*stream)->Send("hello", call_));
  ERR_raise(ERR_LIB_PEM, PEM_R_NO_START_LINE);
  const auto echo = (*stream)->Receive(call_);
  ASSERT_TRUE(echo) << echo.error().message;
  EXPECT_EQ(*echo, "hello");
}

TEST_F(TlsTest, OfAuthoritiesWithOneSubjectOnlyTheSignerCounts) {
  const Certificate twin("ca", as_authority_);
  EXPECT_EQ(Verdict(twin.pem + authority_.pem, server_), "accepted");
  EXPECT_EQ(Verdict(authority_.pem + twin.pem, server_), "accepted");
  EXPECT_THAT(Verdict(twin.pem, server_), HasSubstr("signed by an unknown authority"));
}

TEST_F(TlsTest, ASignerMustBeAnAuthorityAndInDate) {
  const Certificate plain("plain", {{NID_basic_constraints, "CA:FALSE"}});
  EXPECT_THAT(Verdict(plain.pem, Certificate("server", as_server_, &plain)),
              HasSubstr(R"(authority certificate "/CN=plain" is refused: it may not sign)"));
  const Certificate old("old", as_authority_, nullptr, -60);
  EXPECT_THAT(Verdict(old.pem, Certificate("server", as_server_, &old)),
              HasSubstr(R"("/CN=old" is refused: it has expired)"));
}

TEST_F(TlsTest, DamagedBlocksAndBlankLinesInABundleAreSkipped) {
  for (const std::string& bundle :
       {"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n" + authority_.pem,
        server_.pem.substr(0, 200) + "\n" + authority_.pem,
        boost::replace_all_copy(authority_.pem, "\n", "\r\n\r\n")}) {
    EXPECT_EQ(Verdict(bundle, server_), "accepted") << bundle;
  }
  EXPECT_THAT(Verdict("# " + authority_.pem, server_), HasSubstr("no PEM certificate"));
}

TEST_F(TlsTest, AKeyIsReadByItsContentWhateverItsLabel) {
  const BioPtr text(BIO_new(BIO_s_mem()));
  PEM_write_bio_PrivateKey(text.get(), server_.key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  const std::string key = boost::replace_all_copy(Drain(text.get()), " PRIVATE", " RSA PRIVATE");
  EXPECT_TRUE(TlsContext::Create({authority_.pem, server_.pem, server_.pem + key}));
  PEM_write_bio_PrivateKey_traditional(text.get(), server_.key.get(), nullptr, nullptr, 0, nullptr,
                                       nullptr);
  EXPECT_TRUE(TlsContext::Create({authority_.pem, server_.pem, Drain(text.get())}));
}

TEST_F(TlsTest, WhatOnlyOpenSslRefusesIsNamedWithItsFix) {
  EXPECT_THAT(Verdict(authority_.pem, ServerWith({{NID_netscape_cert_type, "client"}})),
              HasSubstr("reissue it without nsCertType"));
  EXPECT_THAT(Verdict(authority_.pem, ServerWith({{NID_ext_key_usage, "anyExtendedKeyUsage"}})),
              HasSubstr("extendedKeyUsage lacks serverAuth"));
  EXPECT_THAT(Verdict(authority_.pem, ServerWith({{NID_key_usage, "keyCertSign"}})),
              HasSubstr("keyUsage lacks digitalSignature"));
  EXPECT_THAT(Verdict(authority_.pem, Certificate("ca", as_server_, &authority_)),
              HasSubstr("a subject of its own"));
}

TEST_F(TlsTest, TheNameMustBeOneOfTheCertificates) {
  EXPECT_EQ(Verdict(authority_.pem, server_, "[::1]"), "accepted");
  EXPECT_THAT(Verdict(authority_.pem, server_, "b.test"),
              HasSubstr("not valid for b.test: it is for api.a.test, ::1"));
  EXPECT_THAT(Verdict(authority_.pem, server_, ".a.test"), HasSubstr("begin with a dot"));
}

}  // namespace
}  // namespace davit::net
