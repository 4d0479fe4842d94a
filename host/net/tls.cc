#include "host/net/tls.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <tuple>

#include "host/net/certificates.h"
#include "host/net/url.h"

namespace davit::net {
namespace {

// The encrypted side of a connection. OpenSSL reads straight from the lower stream's buffer, and
// never touches the socket, so TLS can also run inside TLS, as an HTTPS proxy needs.
struct Ciphertext {
  std::string_view incoming;
  std::string outgoing;

  static int Read(BIO* bio, char* out, size_t capacity, size_t* size) {
    std::string_view& incoming = static_cast<Ciphertext*>(BIO_get_data(bio))->incoming;
    BIO_clear_retry_flags(bio);
    if (incoming.empty()) {
      BIO_set_retry_read(bio);
      return 0;
    }
    *size = incoming.copy(out, capacity);
    incoming.remove_prefix(*size);
    return 1;
  }

  static int Write(BIO* bio, const char* bytes, size_t size, size_t* written) {
    static_cast<Ciphertext*>(BIO_get_data(bio))->outgoing.append(bytes, size);
    *written = size;
    return 1;
  }

  static long Control(BIO* /*bio*/, int command, long /*number*/, void* /*pointer*/) {
    return command == BIO_CTRL_FLUSH ? 1 : 0;
  }

  BioPtr NewBio() {
    static const BIO_METHOD* const method = [] {
      BIO_METHOD* const made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "davit");
      BIO_meth_set_read_ex(made, Read);
      BIO_meth_set_write_ex(made, Write);
      BIO_meth_set_ctrl(made, Control);
      return made;
    }();
    BioPtr bio(BIO_new(method));
    if (!bio) throw std::bad_alloc();
    BIO_set_data(bio.get(), this);
    BIO_set_init(bio.get(), 1);
    return bio;
  }
};

class TlsStream final : public Stream {
 public:
  TlsStream(SSL_CTX* context, std::unique_ptr<Stream> lower)
      : lower_(std::move(lower)), ssl_(SSL_new(context)) {
    if (!ssl_) throw std::bad_alloc();
    BIO* const bio = wire_.NewBio().release();
    SSL_set_bio(ssl_.get(), bio, bio);
  }

  base::Status Handshake(const std::string& server_name, const Call& call) {
    // OpenSSL would take it for any name below that domain.
    if (server_name.starts_with('.')) {
      return base::Invalid("a server's name cannot begin with a dot");
    }
    server_name_ = server_name;
    SSL_set_app_data(ssl_.get(), this);
    SSL_set_verify(ssl_.get(), SSL_get_verify_mode(ssl_.get()), NoteRefusal);
    ERR_clear_error();
    if (!SetServerName(server_name)) return Failure();
    while (true) {
      ERR_clear_error();
      if (SSL_connect(ssl_.get()) == 1) return Flush(call);
      if (!SSL_want_read(ssl_.get())) return HandshakeFailure();
      const auto more = Refill(call);
      if (!more) return more.error();
      if (!*more) return base::Error{base::ErrorKind::kNetwork, "the connection was closed"};
    }
  }

  base::Result<std::string_view> Receive(const Call& call) override {
    while (true) {
      const size_t size = Decrypt();
      if (size > 0) return std::string_view(plain_.data(), size);
      if (failure_) return *failure_;
      if (closed_) return std::string_view();
      const auto more = Refill(call);
      if (!more) return more.error();
      closed_ = !*more;
    }
  }

  base::Status Send(std::string_view bytes, const Call& call) override {
    while (!bytes.empty()) {
      const size_t piece = std::min<size_t>(bytes.size(), SSL3_RT_MAX_PLAIN_LENGTH);
      size_t written = 0;
      ERR_clear_error();
      if (SSL_write_ex(ssl_.get(), bytes.data(), piece, &written) != 1) return Failure();
      bytes.remove_prefix(written);
      if (auto sent = Flush(call); !sent) return sent;
    }
    // A watch sends nothing more, and there can be hundreds. OpenSSL allocates them again on
    // demand.
    std::ignore = SSL_free_buffers(ssl_.get());
    return base::Ok{};
  }

  bool IsQuiet() const override { return !closed_ && !HasInput() && lower_->IsQuiet(); }

 private:
  // OpenSSL's verify callback. Records why a certificate is rejected, without changing the result.
  static int NoteRefusal(int accepted, X509_STORE_CTX* verification) noexcept {
    if (accepted == 1) return 1;
    const auto* const ssl = static_cast<const SSL*>(
        X509_STORE_CTX_get_ex_data(verification, SSL_get_ex_data_X509_STORE_CTX_idx()));
    auto* const stream = static_cast<TlsStream*>(SSL_get_app_data(ssl));
    stream->refusal_ = ExplainRefusal(verification, stream->server_name_);
    return 0;
  }

  bool SetServerName(std::string name) {
    if (name.starts_with('[') && name.ends_with(']')) name = name.substr(1, name.size() - 2);
    if (ParseIpAddress(name)) {
      return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl_.get()), name.c_str()) == 1;
    }
    if (name.ends_with('.')) name.pop_back();
    SSL_set_hostflags(ssl_.get(),
                      X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return SSL_set1_host(ssl_.get(), name.c_str()) == 1 &&
           SSL_set_tlsext_host_name(ssl_.get(), name.data()) == 1;
  }

  bool HasInput() const { return !wire_.incoming.empty() || SSL_pending(ssl_.get()) > 0; }

  // Decrypts what has arrived, as far as it fits.
  size_t Decrypt() {
    size_t filled = 0;
    while (!closed_ && filled < plain_.size() && HasInput()) {
      size_t size = 0;
      ERR_clear_error();
      if (SSL_read_ex(ssl_.get(), &plain_[filled], plain_.size() - filled, &size) == 1) {
        filled += size;
      } else if (const int why = SSL_get_error(ssl_.get(), 0); why != SSL_ERROR_WANT_READ) {
        closed_ = true;
        if (why != SSL_ERROR_ZERO_RETURN) failure_ = During("TLS", Failure());
      }
    }
    return filled;
  }

  // False at the end of the lower stream.
  base::Result<bool> Refill(const Call& call) {
    if (auto sent = Flush(call); !sent) return sent.error();
    const auto bytes = lower_->Receive(call);
    if (!bytes) return bytes.error();
    wire_.incoming = *bytes;
    return !bytes->empty();
  }

  base::Status Flush(const Call& call) {
    if (wire_.outgoing.empty()) return base::Ok{};
    auto sent = lower_->Send(wire_.outgoing, call);
    wire_.outgoing.clear();
    return sent;
  }

  static base::Error Failure() { return {base::ErrorKind::kNetwork, TakeLibraryError()}; }

  base::Error HandshakeFailure() const {
    const int reason = ERR_GET_REASON(ERR_peek_last_error());
    base::Error error = Failure();
    if (reason == SSL_R_WRONG_VERSION_NUMBER) error.message = "the peer does not speak TLS";
    if (reason == SSL_R_CERTIFICATE_VERIFY_FAILED && !refusal_.empty()) error.message = refusal_;
    return error;
  }

  std::unique_ptr<Stream> lower_;
  Ciphertext wire_;
  SslPtr ssl_;
  std::string server_name_;
  std::string refusal_;
  bool closed_ = false;
  std::optional<base::Error> failure_;         // Returned after the bytes that preceded it.
  std::array<char, size_t{64} << 10U> plain_;  // Uninitialized: unused pages take no memory.
};

base::Error Unusable(std::string message) {
  ERR_clear_error();
  return {base::ErrorKind::kInvalid, std::move(message)};
}

base::Status LoadAuthorities(SSL_CTX* context, const std::string& authorities) {
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  X509_STORE* const store = SSL_CTX_get_cert_store(context);
  X509_STORE_set_check_issued(store, IsIssuedBy);
  if (authorities.empty()) {
    SSL_CTX_set_default_verify_paths(context);
    return base::Ok{};
  }
  const auto certificates = ParseCertificates(authorities);
  if (certificates.empty()) return Unusable("the certificate authority holds no PEM certificate");
  // As for kubectl, an authority need not be a root.
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
  for (const CertificatePtr& certificate : certificates) {
    X509_STORE_add_cert(store, certificate.get());
  }
  return base::Ok{};
}

base::Status LoadClientCertificate(SSL_CTX* context, const TlsSettings& settings) {
  const auto chain = ParseCertificates(settings.certificate);
  if (chain.empty()) return Unusable("the client certificate holds no PEM certificate");
  const KeyPtr key = ParsePrivateKey(settings.key);
  if (!key) return Unusable("the client key holds no unencrypted PEM private key");
  if (X509_check_private_key(chain[0].get(), key.get()) != 1) {
    return Unusable("the client key does not belong to the client certificate");
  }
  if (UseCertificate(context, chain, key.get())) return base::Ok{};
  return Unusable(
      fmt::format("OpenSSL refuses the client certificate: {}; reissue it with SHA-256, and with "
                  "2048 bits or more if its key is RSA",
                  TakeLibraryError()));
}

class OpenSslContext final : public TlsContext {
 public:
  explicit OpenSslContext(ContextPtr context) : context_(std::move(context)) {}

  base::Result<std::unique_ptr<Stream>> Secure(std::unique_ptr<Stream> lower,
                                               const std::string& server_name,
                                               const Call& call) const override {
    auto stream = std::make_unique<TlsStream>(context_.get(), std::move(lower));
    if (auto done = stream->Handshake(server_name, call); !done) return done.error();
    return std::unique_ptr<Stream>(std::move(stream));
  }

 private:
  ContextPtr context_;
};

}  // namespace

base::Result<std::shared_ptr<const TlsContext>> TlsContext::Create(const TlsSettings& settings) {
  ERR_clear_error();
  ContextPtr context(SSL_CTX_new(TLS_client_method()));
  if (!context) return Unusable("cannot set up TLS: " + TakeLibraryError());
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_NO_AUTO_CHAIN);
  if (!settings.skip_verification) {
    if (auto done = LoadAuthorities(context.get(), settings.authorities); !done)
      return done.error();
  }
  if (!settings.certificate.empty() || !settings.key.empty()) {
    if (auto done = LoadClientCertificate(context.get(), settings); !done) return done.error();
  }
  ERR_clear_error();
  return std::shared_ptr<const TlsContext>(std::make_shared<OpenSslContext>(std::move(context)));
}

}  // namespace davit::net
