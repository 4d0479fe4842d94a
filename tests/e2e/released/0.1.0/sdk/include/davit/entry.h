// Connects a Plugin's class to the ABI.
#pragma once

#include <exception>
#include <memory>
#include <string>
#include <utility>

#include "davit/abi.h"
#include "davit/error.h"
#include "davit/internal/host_link.h"
#include "davit/internal/instance.h"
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
  Instance::Factory construct;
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

inline Json Manifest(const Definition& definition, const Json& request) {
  Json manifest;
  if (request.Has("config")) manifest = Instance(definition.construct, request).Declarations();
  manifest.Edit("name") = definition.name;
  manifest.Edit("version") = definition.version;
  manifest.Edit("description") = definition.description;
  manifest.Edit("configSchema") = definition.schema();
  return manifest;
}

// Gives the hook's answer, or null for none.
inline Json Dispatch(const Definition& definition, davit_call& call, const HostLink& link) {
  const Json request =
      call.request.size == 0 ? Json() : Json::Parse({call.request.data, call.request.size});
  auto* instance = static_cast<Instance*>(call.state);
  switch (call.hook) {
    case DAVIT_HOOK_MANIFEST:
      return Manifest(definition, request);
    case DAVIT_HOOK_START: {
      auto started = std::make_unique<Instance>(definition.construct, request);
      started->Start(link, call.instance);
      call.state = started.release();
      return {};
    }
    case DAVIT_HOOK_LEADING:
      instance->Lead(link);
      return {};
    case DAVIT_HOOK_NOT_LEADING:
      instance->StopLeading(link);
      return {};
    case DAVIT_HOOK_CHANGE:
      return instance->HandleChange(link, request);
    case DAVIT_HOOK_RECONCILE:
      return instance->Reconcile(link, request);
    default:
      std::unique_ptr<Instance>(instance)->Stop(link);
      return {};
  }
}

// Some statuses mean something else as a hook's, and those become a plain error.
inline davit_status StatusOf(const Error& error, uint32_t hook) {
  const bool misleading = error.status() == DAVIT_OK || error.status() == DAVIT_UNSUPPORTED ||
                          hook == DAVIT_HOOK_MANIFEST || hook == DAVIT_HOOK_START;
  return misleading ? DAVIT_ERROR : error.status();
}

// Call it while an exception is being handled.
inline davit_status ReportException(const HostLink& link, uint32_t hook) {
  Json answer;
  davit_status status = DAVIT_PANIC;
  try {
    throw;
  } catch (const InvalidSetting& error) {
    answer = {{"message", error.what()}, {"path", Json::ArrayOf(error.path().keys())}};
    status = DAVIT_INVALID;
  } catch (const Error& error) {
    if (error.status() == DAVIT_DRY_RUN && hook == DAVIT_HOOK_RECONCILE) return DAVIT_OK;
    answer.Edit("message") = error.what();
    status = StatusOf(error, hook);
  } catch (const std::exception& error) {
    answer.Edit("message") = error.what();
  } catch (...) {
    answer.Edit("message") = "an exception that is no std::exception";
  }
  link.Send(DAVIT_OP_ANSWER, answer);
  return status;
}

inline davit_status RunHook(const Definition& definition, davit_call& call) noexcept {
  if (call.hook < DAVIT_HOOK_MANIFEST || call.hook > DAVIT_HOOK_STOP) return DAVIT_UNSUPPORTED;
  const HostLink link(call.host, call.handle);
  try {
    try {
      const Json answer = Dispatch(definition, call, link);
      return answer.IsNull() ? DAVIT_OK : link.Send(DAVIT_OP_ANSWER, answer);
    } catch (...) {
      return ReportException(link, call.hook);
    }
  } catch (...) {
    return DAVIT_PANIC;  // No memory even for the report.
  }
}

}  // namespace davit::internal
