// Logs which plugin crashed the process, with a backtrace.
#pragma once

#include <string>
#include <string_view>

#include "host/plugin/loader/library.h"

namespace davit::plugin {

// Installs handlers that log a fatal signal with plugin, key and backtrace. With a `state_dir`,
// they also write a crash mark there, which holds the SHA-256 of the plugin's file.
void InstallCrashReport(const std::string& state_dir, bool json);

// Whether the file with this hash crashed a host under this name.
bool HasCrashed(const std::string& state_dir, const std::string& name, const std::string& sha256);

struct CrashRecord;

// Registers the plugin's address range, so that a crash on any thread names the plugin.
class CrashRegistration {
 public:
  CrashRegistration(const std::string& name, const std::string& sha256, const Library& library);
  CrashRegistration(const CrashRegistration&) = delete;
  CrashRegistration& operator=(const CrashRegistration&) = delete;
  ~CrashRegistration();

  // Marks the calling thread as running one of its hooks.
  class Scope {
   public:
    Scope(const CrashRegistration& registration, std::string_view key);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();
  };

 private:
  CrashRecord* record_;
};

}  // namespace davit::plugin
