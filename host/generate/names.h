// Turns text from a schema into parts of source code. No text can escape from its place there.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace davit::generate {

// Both give an identifier for any text: "podIPs" gives pod_ips and PodIPs.
std::string SnakeCase(std::string_view text);
std::string PascalCase(std::string_view text);

// For the type of a list's items: "Policies" gives "Policy".
std::string Singular(std::string name);

// Adds `wanted` to `taken` and returns it, with a number after it if need be.
std::string Claim(const std::string& wanted, std::set<std::string>& taken);

// Lines of comment, wrapped, each beginning with `prefix`. Empty if `text` is.
std::string Comment(std::string_view prefix, std::string_view text);

std::string CppString(std::string_view text);
std::string RustString(std::string_view text);

}  // namespace davit::generate
