#include "host/base/version.h"

namespace davit::base {

std::string_view Version() { return DAVIT_VERSION; }

}  // namespace davit::base
