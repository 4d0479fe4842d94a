#pragma once

#include <array>
#include <exception>

#include "davit/entry.h"
#include "davit/internal/abi_level.h"
#include "davit/internal/host_link.h"
#include "davit/internal/inline.h"
#include "davit/internal/instance.h"
#include "davit/internal/lent_documents.h"

namespace davit::internal {

inline Json Manifest(const Definition& definition, const Json& request, const HostLink& link) {
  Json manifest;
  if (request.Has("config")) {
    const Instance instance(definition.construct, request);
    instance.LogNotes(link);
    manifest = instance.Declarations();
    const std::string feature = LevelTwoFeature(manifest);
    if (!feature.empty()) link.RequireLevelTwo(feature);
    if (!feature.empty() || (PrefersLevelTwo(manifest) && link.has_level_two()))
      manifest.Edit("abiLevel") = 2;
  }
  manifest.Edit("name") = definition.name;
  manifest.Edit("version") = definition.version;
  manifest.Edit("description") = definition.description;
  manifest.Edit("configSchema") = definition.schema();
  return manifest;
}

struct HookCall {
  const Definition& definition;
  davit_call& call;
  const HostLink& link;
  Json& request;

  [[nodiscard]] Instance* instance() const { return static_cast<Instance*>(call.state); }
};

// Gives the hook's answer, or null for none.
using HookHandler = Json (*)(const HookCall&);

inline Json StartInstance(const HookCall& hook) {
  auto started = std::make_unique<Instance>(hook.definition.construct, hook.request);
  started->Start(hook.link, hook.call.instance);
  hook.call.state = started.release();
  return {};
}

// Null for a hook that this SDK does not know.
inline HookHandler FindHandler(uint32_t hook) {
  static constexpr std::array<std::pair<uint32_t, HookHandler>, 10> kHandlers{{
      {DAVIT_HOOK_MANIFEST,
       [](const HookCall& c) { return Manifest(c.definition, c.request, c.link); }},
      {DAVIT_HOOK_START, StartInstance},
      {DAVIT_HOOK_LEADING,
       [](const HookCall& c) {
         c.instance()->Lead(c.link);
         return Json();
       }},
      {DAVIT_HOOK_NOT_LEADING,
       [](const HookCall& c) {
         c.instance()->StopLeading(c.link);
         return Json();
       }},
      {DAVIT_HOOK_CHANGE,
       [](const HookCall& c) { return c.instance()->HandleChange(c.link, c.request); }},
      {DAVIT_HOOK_RECONCILE,
       [](const HookCall& c) { return c.instance()->Reconcile(c.link, c.request); }},
      {DAVIT_HOOK_STOP,
       [](const HookCall& c) {
         std::unique_ptr<Instance>(c.instance())->Stop(c.link);
         return Json();
       }},
      {DAVIT_HOOK_TASK,
       [](const HookCall& c) {
         c.instance()->RunTask(c.link, c.request);
         return Json();
       }},
      {DAVIT_HOOK_READY,
       [](const HookCall& c) {
         c.instance()->CheckReadiness(c.link);
         return Json();
       }},
      {DAVIT_HOOK_WEBHOOK,
       [](const HookCall& c) { return c.instance()->AnswerWebhook(c.link, std::move(c.request)); }},
  }};
  for (const auto& [number, handler] : kHandlers) {
    if (number == hook) return handler;
  }
  return nullptr;
}

// Maps to DAVIT_ERROR any status that the host would misread as this hook's result.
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

DAVIT_INLINE davit_status RunHook(const Definition& definition, davit_call& call) noexcept {
  const HookHandler handler = FindHandler(call.hook);
  if (handler == nullptr) return DAVIT_UNSUPPORTED;
  const HostLink link(call.host, call.handle);
  const LentDocuments::Scope lent;
  try {
    try {
      Json request =
          call.request.size == 0 ? Json() : Json::Parse({call.request.data, call.request.size});
      const Json answer = handler({definition, call, link, request});
      return answer.IsNull() ? DAVIT_OK : link.Send(DAVIT_OP_ANSWER, answer);
    } catch (...) {
      return ReportException(link, call.hook);
    }
  } catch (...) {
    return DAVIT_PANIC;  // No memory even for the report.
  }
}

}  // namespace davit::internal
