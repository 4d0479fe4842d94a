#pragma once

#include <memory>

#include "host/config/config.h"
#include "host/yaml/yaml.h"

namespace davit::config {

// `node` is a plugin's `config:`, which may be missing. Throws base::StatusError if it is no
// mapping.
std::shared_ptr<const PluginSettings> NewPluginSettings(const yaml::YamlNode& node);

// Throws base::StatusError if `value`, a default or one of an enum, lacks the type of `schema`.
void CheckDefault(json::JsonView value, json::JsonView schema);

}  // namespace davit::config
