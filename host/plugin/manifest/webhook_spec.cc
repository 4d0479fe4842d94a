#include "host/plugin/manifest/webhook_spec.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "davit/text.h"
#include "host/base/text.h"
#include "host/plugin/manifest/manifest_members.h"

namespace davit::plugin {
namespace {

constexpr size_t kMaxWebhooks = 64;
// The API server allows 64, and the host may add one.
constexpr size_t kMaxMatchConditions = 63;

// The API server wants a DNS name for each segment of a Service's path, and a plugin's name need
// not be one.
std::string AsDnsName(const std::string& plugin) {
  return IsDnsSubdomain(plugin) ? plugin : "plugin-" + StableHash(plugin);
}

kube::LabelSelector ReadSelector(const Payload& entry, std::string_view name) {
  const auto selector = kube::LabelSelector::Parse(entry.Text(name));
  if (!selector) entry.Fail(name, "is a malformed " + selector.error().message);
  for (const auto& requirement : selector->requirements()) {
    using enum internal::LabelRequirement::Operator;
    if (requirement.op == kLess || requirement.op == kGreater) {
      entry.Fail(name, "may not compare with < or >");
    }
  }
  return *selector;
}

std::vector<std::string> ReadOperations(const Payload& entry) {
  if (!entry.Has("operations")) return {"CREATE", "UPDATE"};
  const std::vector<std::string> known = {"CREATE", "UPDATE", "DELETE", "CONNECT"};
  std::vector<std::string> operations = entry.Texts("operations");
  if (operations.empty()) entry.Fail("operations", "is empty");
  for (const std::string& operation : operations) {
    if (std::ranges::find(known, operation) != known.end()) continue;
    entry.Fail("operations",
               fmt::format("has {}; {}", base::Quote(operation), base::Suggest(operation, known)));
  }
  return operations;
}

// A list is never cut, so that a plugin can insert, move and remove items without losing fields.
std::shared_ptr<const cache::Projection> ReadProjection(const Payload& entry) {
  if (!entry.Has("fields")) return nullptr;
  cache::FieldSet fields;
  for (cache::FieldPath& path : entry.TextLists("fields")) {
    path.erase(std::ranges::find(path, cache::kEachElement), path.end());
    fields.Add(path);
  }
  return std::make_shared<cache::Projection>(std::move(fields));
}

void ReadAdmission(const Payload& entry, WebhookSpec& spec) {
  spec.name = entry.RequiredText("name");
  if (!IsDnsLabel(spec.name)) {
    entry.Fail("name", R"(must be up to 63 lower-case letters and digits, with "-" between them)");
  }
  spec.resource = {entry.Segment("group"), entry.RequiredSegment("version"),
                   entry.RequiredSegment("resource")};
  spec.subresource = entry.Segment("subresource");
  spec.operations = ReadOperations(entry);
  spec.namespace_selector = ReadSelector(entry, "namespaceSelector");
  spec.object_selector = ReadSelector(entry, "objectSelector");
  for (const Payload& condition : entry.Objects("matchConditions")) {
    spec.match_conditions.push_back(
        {condition.RequiredText("name"), condition.RequiredText("expression")});
  }
  RequireUniqueNames(entry, "matchConditions", spec.match_conditions);
  RequireAtMost(entry, "matchConditions", spec.match_conditions.size(), kMaxMatchConditions);
  spec.ignore_failures = entry.Has("failurePolicy") &&
                         entry.Choice<bool>("failurePolicy", {{"Fail", false}, {"Ignore", true}});
  spec.reinvoke = entry.Has("reinvocationPolicy") &&
                  entry.Choice<bool>("reinvocationPolicy", {{"Never", false}, {"IfNeeded", true}});
  if (spec.reinvoke && spec.type != WebhookType::kMutating) {
    entry.Fail("reinvocationPolicy", "is only for a mutating webhook");
  }
  const std::int64_t seconds = entry.Count("timeoutSeconds").value_or(10);
  if (seconds < 1 || seconds > 30) entry.Fail("timeoutSeconds", "must be from 1 to 30");
  spec.timeout = std::chrono::seconds(seconds);
  spec.system_namespaces = entry.Flag("systemNamespaces");
  spec.projection = ReadProjection(entry);
}

WebhookSpec ReadWebhook(const Payload& entry) {
  WebhookSpec spec{
      .type = entry.Choice<WebhookType>("type", {{"validating", WebhookType::kValidating},
                                                 {"mutating", WebhookType::kMutating},
                                                 {"conversion", WebhookType::kConversion}})};
  if (!spec.is_conversion()) {
    ReadAdmission(entry, spec);
    return spec;
  }
  entry.AllowOnly({"type", "group", "resource"});
  spec.resource = {entry.RequiredText("group"), "", entry.RequiredText("resource")};
  spec.name = spec.resource.FullName();
  if (!IsDnsSubdomain(spec.name) || spec.resource.group.find('.') == std::string::npos) {
    entry.Fail("resource", fmt::format("is {}, which is no CRD's name", base::Quote(spec.name)));
  }
  return spec;
}

}  // namespace

std::string WebhookSpec::Path(const std::string& plugin) const {
  if (is_conversion()) return "/convert/" + name;
  return fmt::format("/{}/{}/{}", type == WebhookType::kMutating ? "mutate" : "validate",
                     AsDnsName(plugin), name);
}

std::string WebhookSpec::QualifiedName(const std::string& plugin) const {
  return fmt::format("{}.{}.davit.dev", name, AsDnsName(plugin));
}

std::optional<WebhookSpec> AdmissionWebhookAt(const std::string& path, const std::string& plugin) {
  for (const WebhookType type : {WebhookType::kValidating, WebhookType::kMutating}) {
    WebhookSpec spec{.type = type, .name = path.substr(path.rfind('/') + 1)};
    if (spec.Path(plugin) == path) return spec;
  }
  return std::nullopt;
}

std::vector<WebhookSpec> ReadWebhooks(const Payload& manifest) {
  const std::vector<Payload> entries = manifest.Objects("webhooks");
  RequireAtMost(manifest, "webhooks", entries.size(), kMaxWebhooks);
  std::vector<WebhookSpec> webhooks;
  std::set<std::pair<WebhookType, std::string>> seen;
  for (const Payload& entry : entries) {
    const WebhookSpec& spec = webhooks.emplace_back(ReadWebhook(entry));
    if (!seen.emplace(spec.type, spec.name).second) {
      manifest.Fail("webhooks", "has two of one type for the name " + spec.name);
    }
  }
  return webhooks;
}

}  // namespace davit::plugin
