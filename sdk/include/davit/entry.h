// Connects a Plugin's class to the ABI.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "davit/abi.h"
#include "davit/error.h"
#include "davit/json.h"
#include "davit/plugin.h"
#include "davit/settings.h"
#include "davit/setup.h"

// Write it once in a plugin, outside any namespace.
#define DAVIT_PLUGIN(Class, name, version, description)                                   \
  extern "C" const davit_plugin* davit_plugin_entry(uint32_t /*host_abi_level*/) {        \
    static constexpr ::davit::internal::Definition kDefinition{                           \
        name, version, description, &::davit::internal::SchemaOf<Class>,                  \
        &::davit::internal::Construct<Class>};                                            \
    static constexpr davit_plugin kTable{                                                 \
        sizeof(davit_plugin), DAVIT_ABI_LEVEL,                                            \
        [](davit_call* call) { return ::davit::internal::RunHook(kDefinition, *call); }}; \
    return &kTable;                                                                       \
  }                                                                                       \
  static_assert(std::is_base_of_v<::davit::Plugin, Class>)

namespace davit::internal {

struct Definition {
  const char* name;
  const char* version;
  const char* description;
  Json (*schema)();
  std::unique_ptr<Plugin> (*construct)(Setup& setup, const Json& config);
};

template <typename Class>
concept HasSettings = requires { typename Class::Settings; };

template <typename Class>
Json SchemaOf() {
  Schema schema;
  if constexpr (HasSettings<Class>) typename Class::Settings{}.Declare(schema);
  return schema.json();
}

template <typename Class>
std::unique_ptr<Plugin> Construct(Setup& setup, const Json& config) {
  if constexpr (HasSettings<Class>) {
    typename Class::Settings settings{};
    Schema schema(config);
    settings.Declare(schema);
    return std::make_unique<Class>(setup, std::move(settings));
  } else {
    return std::make_unique<Class>(setup);
  }
}

davit_status RunHook(const Definition& definition, davit_call& call) noexcept;

}  // namespace davit::internal

#ifndef DAVIT_PRECOMPILED
#include "davit/internal/impl/entry.h"
#endif
