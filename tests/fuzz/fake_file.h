#pragma once

#include <string>
#include <string_view>

namespace davit::test {

// Makes `content` the only file that os::ReadFile has, and returns its path. The fuzzers link this
// in place of host/os/files.cc, so an input cannot make them read a real file: trying it aborts.
//
// Ownership: borrows `content` until the next call.
std::string SetFakeFile(std::string_view content);

}  // namespace davit::test
