#pragma once

#include <davit/setup.h>

namespace cronjob {

// A default, a check of the schedule, and the conversion between v1 and v2.
void AddWebhooks(davit::Setup& setup);

}  // namespace cronjob
