#include "host/plugin/client/dry_run.h"

namespace davit::plugin {
namespace {

using json::JsonView;

// A request for what is stored, which needs no permission that the plugin lacks.
std::optional<net::Request> RequestForStored(const Gate& gate, const ApiCall& call) {
  const ResourceAttributes& access = call.access;
  const auto may = [&](const char* verb) {
    return (access.subresource.empty() || access.subresource == "status") &&
           gate.IsDeclared(
               {access.name_space, access.group, access.resource, "", access.name, verb});
  };
  if (may("get")) {
    return net::Request{.target =
                            kube::Target(call.resource, access.name_space, access.name).str()};
  }
  if (may("list")) {
    kube::Target list(call.resource, access.name_space);
    list.Query("fieldSelector", kube::FieldSelector::ForName(access.name).ToString());
    return net::Request{.target = list.str()};
  }
  if (access.verb != "patch" || !access.subresource.empty()) return std::nullopt;
  kube::Target same(call.resource, access.name_space, access.name);
  return net::Request{"PATCH",
                      same.Query("dryRun", "All").str(),
                      {{"Content-Type", "application/merge-patch+json"}},
                      "{}"};
}

// Empty if it cannot be read.
std::string ReadStored(Gate& gate, const CallContext& caller, const ApiCall& call) {
  const std::optional<net::Request> request = RequestForStored(gate, call);
  if (!request) return "";
  try {
    const net::Response response = gate.CallApi(caller, *request);
    const auto body = JsonView::Parse(response.body);
    if (!response.ok() || !body) return "";
    if ((*body)["metadata"]["name"].exists()) return response.body;
    for (const JsonView item : (*body)["items"].Elements()) return std::string(item.text());
  } catch (const base::StatusError&) {
    // The plugin's own call has succeeded, so it must not see this failure.
  }
  return "";
}

}  // namespace

void JudgeDryRun(Gate& gate, const CallContext& caller, const ApiCall& call,
                 const net::Response& response, bool compare, WriteRecord& write) {
  constexpr int kCreated = 201;
  const std::string& verb = call.access.verb;
  if (!response.ok()) {
    write.dry_run = "refused";
  } else if (verb.starts_with("delete")) {
    write.dry_run = "delete";
  } else if (verb == "create" || response.status == kCreated) {
    write.dry_run = "create";
  } else {
    const auto after = JsonView::Parse(response.body);
    const std::string before = compare && after ? ReadStored(gate, caller, call) : "";
    const auto version = [](JsonView object) {
      return object["metadata"]["resourceVersion"].text();
    };
    // Another's write in between would show as the plugin's, or hide it.
    if (before.empty() || version(JsonView::Trusted(before)) != version(*after)) return;
    write.fields = ChangedPaths(JsonView::Trusted(before), *after);
    write.dry_run = write.fields.empty() ? "no change" : "change";
  }
}

}  // namespace davit::plugin
