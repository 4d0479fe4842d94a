#pragma once

#include <davit/abi.h>

#include <cstdint>
#include <memory>

#include "host/base/result.h"
#include "host/plugin/loader/plugin_binary.h"

namespace davit::plugin {

// A plugin's code, mapped into this process and never unloaded.
struct Library {
  davit_status (*call)(davit_call* call) = nullptr;
  // The addresses that it occupies.
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  // While this is held, a debugger finds the whole file under the name that the loader has for it.
  std::shared_ptr<const void> debug_file;

  // Runs the file's initializers, so run a Preflight first. Equal contents are loaded once. The
  // error does not name the file. Thread-safe.
  static base::Result<Library> Load(const PluginBinary& binary);
};

}  // namespace davit::plugin
