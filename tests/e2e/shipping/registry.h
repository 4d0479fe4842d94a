#pragma once

#include <memory>
#include <string>

#include "davit/json.h"
#include "davit/testing/process.h"
#include "davit/testing/scratch.h"

namespace davit::test {

// Debian's docker-registry on loopback, with TLS.
class Registry {
 public:
  // With a password, it takes the user "me" with the password "secret".
  explicit Registry(bool with_password = false);

  void Start();
  void Stop() { process_ = nullptr; }

  std::string host() const { return port_.address(); }
  std::string ca_file() const { return folder_ / "ca.crt"; }
  // The members of a host's config that let it pull from here.
  Json HostSettings() const;

  // Pushes a file with oras, and returns its reference.
  std::string Push(const std::string& content) const;
  // Where the registry keeps that content.
  std::string FileOf(const std::string& content) const;

 private:
  const testing::TempDir folder_;
  const testing::ReservedPort port_;
  std::unique_ptr<testing::Process> process_;
};

}  // namespace davit::test
