#pragma once

#include <openssl/types.h>

#include <memory>
#include <span>
#include <string_view>

#include "host/net/key_pair.h"

namespace davit::net {

// What a server presents in its handshakes. Immutable and thread-safe.
class ServerCertificate {
 public:
  static base::Result<std::shared_ptr<const ServerCertificate>> Create(const KeyPair& pair);

  WallTime expiry() const { return expiry_; }

 private:
  friend class ServerSocket;

  std::shared_ptr<SSL_CTX> context_;
  WallTime expiry_;
};

// Reads and writes an accepted socket, with or without TLS, and never blocks. OpenSSL works on the
// descriptor itself and frees its buffers between requests, which Asio's TLS stream would not.
//
// Ownership: borrows the descriptor, which must be non-blocking.
class ServerSocket {
 public:
  enum class Next { kContinue, kAwaitReadable, kAwaitWritable, kClose };
  struct Progress {
    size_t bytes = 0;
    Next next = Next::kContinue;
  };

  // `certificate` is null for plain HTTP.
  ServerSocket(int descriptor, const ServerCertificate* certificate);

  // The first reads do the handshake.
  Progress Read(std::span<char> into);
  // With TLS, the process must ignore SIGPIPE.
  Progress Write(std::string_view bytes);
  bool in_handshake() const;

 private:
  Progress TlsProgress(int result, size_t bytes) const;

  int descriptor_;
  std::shared_ptr<SSL> tls_;
};

}  // namespace davit::net
