#include "davit/testing/host_process.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

namespace davit::testing {
namespace {

std::vector<std::string> Command(const HostOptions& options, const std::string& config_file) {
  std::vector<std::string> words = {options.program.empty() ? DavitProgram() : options.program,
                                    "run", "--config", config_file};
  if (!options.kubeconfig.empty()) words.insert(words.end(), {"--kubeconfig", options.kubeconfig});
  words.insert(words.end(), options.arguments.begin(), options.arguments.end());
  return words;
}

ProcessOptions ProcessOptionsFor(const HostOptions& options, const TempDir& folder) {
  Environment environment = options.environment;
  environment.try_emplace("DAVIT_CACHE_MUTATION_DETECTOR", "true");
  environment.try_emplace("HOME", folder.path());  // So that it cannot find the user's kubeconfig.
  return {.environment = environment, .directory = options.directory};
}

// Takes `"..."` off the front of `rest`.
std::string TakeLabelValue(std::string_view& rest) {
  std::string value;
  size_t at = 1;
  for (; rest.at(at) != '"'; ++at) {
    const bool escaped = rest[at] == '\\';
    if (escaped) ++at;
    value += escaped && rest.at(at) == 'n' ? '\n' : rest.at(at);
  }
  rest.remove_prefix(at + 1);
  return value;
}

// name{label="value",...} 1.5
Sample ParseSample(std::string_view rest) {
  Sample sample{.name = std::string(rest.substr(0, rest.find_first_of("{ ")))};
  rest.remove_prefix(sample.name.size());
  while (rest.starts_with('{') || rest.starts_with(',')) {
    const size_t equals = rest.find('=');
    const std::string label(rest.substr(1, equals - 1));
    rest.remove_prefix(equals + 1);
    sample.labels[label] = TakeLabelValue(rest);
  }
  sample.value = std::stod(std::string(rest.substr(rest.find(' '))));
  return sample;
}

std::string BodyOf(HttpReply reply) {
  if (reply.status != 200) {
    throw Unavailable(fmt::format("the host answered {}: {}", reply.status, reply.body));
  }
  return std::move(reply.body);
}

bool ChoosesAddress(const Json& config) {
  return config.IsString() || config["server"].Has("address");
}

}  // namespace

Json ConfigWith(const std::vector<Json>& plugins) { return {{"plugins", Json::ArrayOf(plugins)}}; }

namespace internal {

HostFiles::HostFiles(const HostOptions& options) : uses_port(!ChoosesAddress(options.config)) {
  if (options.serve_webhooks) webhook_port.emplace();
  Write(options.config);
}

void HostFiles::Write(const Json& config) const {
  Json whole = config;
  if (!ChoosesAddress(config)) whole.Set("server.address", port.address());
  if (webhook_port && !config.IsString()) {
    whole.Set("webhooks.address", webhook_port->address());
    if (!whole["webhooks"].Has("url"))
      whole.Set("webhooks.url", "https://" + webhook_port->address());
  }
  folder.Write("config.yaml", whole.IsString() ? whole.AsString() : whole.Dump());
}

}  // namespace internal

HostProcess::HostProcess(const HostOptions& options)
    : HostFiles(options),
      Process(Command(options, folder / "config.yaml"), ProcessOptionsFor(options, folder)) {}

std::string HostProcess::address() const {
  if (uses_port) return port.address();
  const std::vector<std::string> parts = {"serving", "address"};
  if (!WaitForLog(parts)) throw Unavailable("the host has not logged its address");
  const std::string line = LogLines(parts).front();
  if (const std::optional<Json> json = Json::TryParse(line)) return (*json)["address"].AsString();
  const size_t start = line.find_first_not_of("=\"", line.find('=', line.find("address")));
  return line.substr(start, line.find_first_of(" \"", start) - start);
}

HttpReply HostProcess::Get(const std::string& path) const {
  return HttpGet("http://" + address() + path);
}

Json HostProcess::Status() const { return Json::Parse(BodyOf(Get("/status"))); }

Json HostProcess::PluginStatus(const std::string& plugin) const {
  for (const Json& entry : Status()["plugins"].items()) {
    if (entry["name"].AsString() == plugin) return entry;
  }
  return nullptr;
}

std::vector<Sample> HostProcess::Metrics() const {
  std::vector<Sample> samples;
  std::istringstream text(BodyOf(Get("/metrics")));
  for (std::string line; std::getline(text, line);) {
    if (!line.empty() && line[0] != '#') samples.push_back(ParseSample(line));
  }
  return samples;
}

std::optional<double> HostProcess::FindMetric(const std::string& name, const Labels& labels) const {
  std::optional<double> sum;
  for (const Sample& sample : Metrics()) {
    if (sample.name == name && std::ranges::includes(sample.labels, labels)) {
      sum = sum.value_or(0) + sample.value;
    }
  }
  return sum;
}

bool HostProcess::WaitWhileRunning(const std::function<bool()>& condition, Duration timeout) {
  bool held = false;
  return Eventually([&] { return !Running() || (held = condition()); }, timeout) && held;
}

bool HostProcess::WaitUntilReady(Duration timeout) {
  return WaitWhileRunning([&] { return Get("/readyz").status == 200; }, timeout);
}

bool HostProcess::WaitUntilLeading(Duration timeout) {
  return WaitWhileRunning([&] { return Status()["leader"].AsBool(); }, timeout);
}

bool HostProcess::WaitForState(const std::string& plugin, const std::string& state,
                               Duration timeout) {
  return WaitWhileRunning([&] { return PluginStatus(plugin)["state"].AsString() == state; },
                          timeout);
}

bool HostProcess::WaitForWebhooks(Duration timeout) {
  const auto is_registered = [](const Json& webhook) { return webhook["registered"].AsBool(); };
  return WaitWhileRunning(
      [&] {
        const Json status = Status()["webhooks"];
        return status["serving"].AsBool() && !status["items"].empty() &&
               std::ranges::all_of(status["items"].items(), is_registered);
      },
      timeout);
}

}  // namespace davit::testing
