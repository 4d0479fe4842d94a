#pragma once

#include "davit/client.h"

namespace davit {

// The base of a plugin's class. Its constructor takes (Setup&) or, if the class has a member type
// Settings, (Setup&, Settings), and only declares: the host also runs it just to learn the
// manifest. One file can run as several instances, so state belongs in members, not in globals.
//
// Threading: these hooks and all handlers run one at a time; reconciles and tasks run beside
//            them.
class Plugin {
 public:
  Plugin() = default;
  Plugin(const Plugin&) = delete;
  Plugin& operator=(const Plugin&) = delete;
  virtual ~Plugin() = default;

  // The place to read the environment and files, and to start threads. Caches may still be empty.
  virtual void Start(Client& /*client*/) {}
  // The plugin may write from now on. Reconciles begin when this returns. With shards, this is
  // about shard 0 alone: see Setup::AllowShards.
  virtual void OnLeading(Client& /*client*/) {}
  virtual void OnNotLeading(Client& /*client*/) {}
  // The place to join threads; the destructor follows. It does not run if Start threw.
  virtual void Stop(Client& /*client*/) {}
};

}  // namespace davit
