#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "host/json/json_view.h"
#include "host/yaml/yaml.h"

namespace davit::config {

// A plugin's `config:` as written. Its types are unknown until the plugin gives its schema.
class PluginSettings {
 public:
  explicit PluginSettings(yaml::YamlNode node) : node_(std::move(node)) {}

  // The settings as a JSON object: checked against `schema`, converted to its types, with its
  // defaults, and the same text however the file spelt or ordered them. Throws base::StatusError.
  std::string Resolve(json::JsonView schema) const;
  // "FILE:LINE:COLUMN" of the setting at `path`, or of its nearest parent in the file.
  std::string Locate(const std::vector<std::string>& path) const;

 private:
  yaml::YamlNode node_;
};

// `node` is a plugin's `config:`, which may be missing. Throws base::StatusError if it is not a
// mapping.
std::shared_ptr<const PluginSettings> NewPluginSettings(const yaml::YamlNode& node);

// Throws base::StatusError if `value`, a default or an enum value, lacks the type of `schema`.
void CheckDefault(json::JsonView value, json::JsonView schema);

}  // namespace davit::config
