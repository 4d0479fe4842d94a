#include "host/manager/refusal_event.h"

#include <fmt/core.h>

#include "davit/times.h"
#include "host/json/json_writer.h"
#include "host/kube/api_error.h"
#include "host/kube/resource.h"
#include "host/observe/log.h"

namespace davit::manager {

void RecordRefusedReload(kube::Api& api, const election::LeaseName& lease,
                         const std::string& cause) {
  const std::string now = FormatTime(Now());
  json::JsonWriter event;
  event.BeginObject()
      .Key("metadata")
      .BeginObject()
      .Member("generateName", "davit-reload-")
      .EndObject();
  event.Key("involvedObject").BeginObject().Member("apiVersion", "coordination.k8s.io/v1");
  event.Member("kind", "Lease").Member("namespace", lease.name_space).Member("name", lease.name);
  event.EndObject().Key("source").BeginObject().Member("component", "davit").EndObject();
  event.Member("type", "Warning").Member("reason", "ReloadRefused").Member("count", 1);
  event.Member("firstTimestamp", now).Member("lastTimestamp", now);
  event.Member("message", fmt::format("{} refused a reload: {:.900}", election::HostName(), cause));
  const auto response = api.Send({"POST",
                                  kube::Target({"", "v1", "events"}, lease.name_space).str(),
                                  {{"Content-Type", "application/json"}},
                                  event.EndObject().Take()},
                                 {.timeout = std::chrono::seconds(2)});
  if (response && response->ok()) return;
  observe::Logger().Info("no Event is recorded for the refused reload",
                         {{"cause", kube::ErrorOf(response).message}});
}

}  // namespace davit::manager
