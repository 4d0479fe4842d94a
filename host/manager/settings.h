#pragma once

#include <memory>

#include "host/base/yaml.h"
#include "host/manager/config.h"

namespace davit::manager {

// `node` is a plugin's `config:`, which may be missing. Throws base::StatusError if it is no
// mapping.
std::shared_ptr<const PluginSettings> NewPluginSettings(const base::YamlNode& node);

// Throws base::StatusError if `value`, a default or one of an enum, lacks the type of `schema`.
void CheckDefault(base::JsonView value, base::JsonView schema);

}  // namespace davit::manager
