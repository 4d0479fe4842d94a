// The C++ SDK for Davit plugins: header-only, C++20, over abi.h. Start at plugin.h and setup.h.
#pragma once

// IWYU pragma: begin_exports
#include "davit/children.h"
#include "davit/client.h"
#include "davit/controller.h"
#include "davit/entry.h"
#include "davit/error.h"
#include "davit/finalizers.h"
#include "davit/informer.h"
#include "davit/json.h"
#include "davit/labels.h"
#include "davit/mapping.h"
#include "davit/metrics.h"
#include "davit/object.h"
#include "davit/options.h"
#include "davit/owners.h"
#include "davit/path.h"
#include "davit/plugin.h"
#include "davit/resource.h"
#include "davit/retry.h"
#include "davit/settings.h"
#include "davit/setup.h"
#include "davit/status.h"
#include "davit/text.h"
#include "davit/times.h"
#include "davit/watch.h"
// IWYU pragma: end_exports
