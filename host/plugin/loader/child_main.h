#pragma once

#include <cstdint>
#include <string>

namespace davit::plugin {

// The hidden command under which this program runs as a ChildRunner's child.
inline constexpr const char* kChildCommand = "plugin-runner";

// Not a hook of the ABI: the child answers it with LibrariesToJson(LoadedLibraries()).
inline constexpr std::uint32_t kLibrariesHook = UINT32_MAX;

// Serves hooks until the host is gone. `name` is empty in a preflight.
[[noreturn]] void ChildMain(const std::string& name, bool json_log);

}  // namespace davit::plugin
