#include "host/net/server/server_socket.h"

#include <openssl/err.h>
#include <sys/socket.h>

#include <cerrno>

#include "host/net/certificates.h"

namespace davit::net {
namespace {

using Next = ServerSocket::Next;

ServerSocket::Progress PlainProgress(ssize_t result, Next when_blocked) {
  if (result > 0) return {static_cast<size_t>(result)};
  return {.next = result < 0 && (errno == EAGAIN || errno == EINTR) ? when_blocked : Next::kClose};
}

}  // namespace

base::Result<std::shared_ptr<const ServerCertificate>> ServerCertificate::Create(
    const KeyPair& pair) {
  const auto validity = ValidityOf(pair);
  if (!validity) return validity.error();
  ContextPtr context(SSL_CTX_new(TLS_server_method()));
  if (!context || !UseCertificate(context.get(), ParseCertificates(pair.certificate),
                                  ParsePrivateKey(pair.key).get())) {
    return base::Invalid("OpenSSL refuses the certificate: " + TakeLibraryError());
  }
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ENABLE_PARTIAL_WRITE);
  // The API server keeps its connections, and resumes no session.
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context.get(), 0);
  SSL_CTX_set_read_ahead(context.get(), 1);
  auto certificate = std::make_shared<ServerCertificate>();
  certificate->context_ = std::move(context);
  certificate->expiry_ = validity->not_after;
  return std::shared_ptr<const ServerCertificate>(std::move(certificate));
}

ServerSocket::ServerSocket(int descriptor, const ServerCertificate* certificate)
    : descriptor_(descriptor) {
  if (certificate == nullptr) return;
  tls_ = SslPtr(SSL_new(certificate->context_.get()));
  if (!tls_ || SSL_set_fd(tls_.get(), descriptor) != 1) throw std::bad_alloc();
  SSL_set_accept_state(tls_.get());
}

ServerSocket::Progress ServerSocket::Read(std::span<char> into) {
  if (!tls_) {
    return PlainProgress(recv(descriptor_, into.data(), into.size(), 0), Next::kAwaitReadable);
  }
  size_t bytes = 0;
  ERR_clear_error();
  const int result = SSL_read_ex(tls_.get(), into.data(), into.size(), &bytes);
  return TlsProgress(result, bytes);
}

ServerSocket::Progress ServerSocket::Write(std::string_view bytes) {
  if (!tls_) {
    return PlainProgress(send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL),
                         Next::kAwaitWritable);
  }
  size_t written = 0;
  ERR_clear_error();
  const int result = SSL_write_ex(tls_.get(), bytes.data(), bytes.size(), &written);
  return TlsProgress(result, written);
}

bool ServerSocket::in_handshake() const { return tls_ && SSL_is_init_finished(tls_.get()) == 0; }

ServerSocket::Progress ServerSocket::TlsProgress(int result, size_t bytes) const {
  switch (SSL_get_error(tls_.get(), result)) {
    case SSL_ERROR_NONE:
      return {bytes};
    case SSL_ERROR_WANT_READ:
      return {.next = Next::kAwaitReadable};
    case SSL_ERROR_WANT_WRITE:
      return {.next = Next::kAwaitWritable};
    default:
      return {.next = Next::kClose};
  }
}

}  // namespace davit::net
