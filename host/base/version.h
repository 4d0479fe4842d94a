#pragma once

#include <string_view>

namespace davit::base {

std::string_view Version();

}  // namespace davit::base
