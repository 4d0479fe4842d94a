#pragma once

#include <cstdint>
#include <string>

namespace davit::plugin {

// The hidden command under which this program runs as a ChildRunner's child.
inline constexpr const char* kChildCommand = "plugin-runner";

// No plugin's hook: the child answers it with LibrariesToJson of what it has loaded.
inline constexpr std::uint32_t kLibrariesHook = UINT32_MAX;

// Serves hooks until the host is gone. `name` is empty when the file is only being tried.
[[noreturn]] void ChildMain(const std::string& name, bool json_log);

}  // namespace davit::plugin
