// The last words of a process that a plugin crashes.
#pragma once

#include <string>
#include <string_view>

#include "host/plugin/loader/library.h"

namespace davit::plugin {

// From now on a fatal signal is reported with plugin, key and backtrace. With a `state_dir`, the
// plugin's file is also remembered there.
void InstallCrashReport(const std::string& state_dir, bool json);

// Whether the file with this hash crashed a host under this name.
bool HasCrashed(const std::string& state_dir, const std::string& name, const std::string& sha256);

struct CrashRecord;

// Makes an instance known, so that a crash in its code is laid at its door even on its own threads.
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
