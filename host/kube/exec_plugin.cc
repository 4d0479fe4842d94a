#include "host/kube/exec_plugin.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "davit/text.h"
#include "davit/times.h"
#include "host/base/text.h"
#include "host/json/json_writer.h"
#include "host/os/subprocess.h"
#include "host/os/unique_fd.h"
#include "host/yaml/yaml.h"

namespace davit::kube {
namespace {

constexpr size_t kMaxOutputBytes = size_t{1} << 20U;

std::string ExecInfo(const ExecConfig& exec, const RestConfig& config,
                     const std::string& authorities, bool interactive) {
  json::JsonWriter json;
  json.BeginObject().Member("apiVersion", exec.api_version).Member("kind", "ExecCredential");
  json.Key("spec").BeginObject().Member("interactive", interactive);
  if (exec.wants_cluster_info) {
    const net::Route& route = config.route;
    json.Key("cluster").BeginObject().Member("server", route.server.Origin() + route.server.target);
    if (!route.tls_server_name.empty()) json.Member("tls-server-name", route.tls_server_name);
    if (config.skip_verification) json.Member("insecure-skip-tls-verify", true);
    if (!authorities.empty()) {
      json.Member("certificate-authority-data", Base64Encode(authorities));
    }
    if (route.proxy) json.Member("proxy-url", route.proxy->Origin());
    if (!exec.cluster_extension.empty()) json.Key("config").Raw(exec.cluster_extension);
    json.EndObject();
  }
  return json.EndObject().EndObject().Take();
}

base::Result<std::string> ReadToEnd(int fd, const net::Call& call) {
  std::string output;
  std::array<char, 4096> block{};
  while (output.size() <= kMaxOutputBytes) {
    if (auto ready = call.WaitForPipe(fd); !ready) return ready.error();
    const ssize_t size = read(fd, block.data(), block.size());
    if (size == 0) return output;
    if (size < 0 && errno != EINTR) return net::SystemError(errno);
    if (size > 0) output.append(block.data(), size);
  }
  return base::Failed(fmt::format("it printed more than {} bytes", kMaxOutputBytes));
}

base::Result<std::string> Capture(os::SpawnOptions options, const std::string& install_hint,
                                  const net::Call& call) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return net::SystemError(errno);
  const os::UniqueFd reading(ends[0]);
  os::UniqueFd writing(ends[1]);
  options.descriptors[STDOUT_FILENO] = writing.get();
  const auto child = os::Subprocess::Spawn(options);
  if (!child)
    return base::Failed(child.error().message + (install_hint.empty() ? "" : ". ") + install_hint);
  writing.Reset();

  auto output = ReadToEnd(reading.get(), call);
  if (!output) return output;
  while (true) {
    if (const auto exit = (*child)->Wait(std::chrono::milliseconds(50))) {
      if (exit->code == 0 && exit->signal == 0) return output;
      return base::Failed("it ended with " + exit->ToString());
    }
    if (auto alive = call.Check(); !alive) return alive.error();
  }
}

// As in Go, the last of repeated names counts. Go ignores the case of some names; this ignores the
// case of all.
json::JsonView Member(json::JsonView object, std::string_view name) {
  json::JsonView found;
  for (const auto& member : object.Members()) {
    if (base::AsciiLower(member.name.String()) == base::AsciiLower(name)) found = member.value;
  }
  return found;
}

base::Result<std::string> ToJson(const std::string& output) {
  if (json::JsonView::Parse(output)) return output;
  try {
    return yaml::YamlNode::Parse(output, "output", yaml::YamlDialect::kKubectl).ToJson();
  } catch (const base::StatusError& error) {
    return base::Failed(
        fmt::format("it did not print an ExecCredential as JSON or YAML: {}", error.what()));
  }
}

base::Result<ExecCredential> ParseCredential(const std::string& output,
                                             const std::string& api_version) {
  const auto text = ToJson(output);
  if (!text) return text.error();
  const json::JsonView json = json::JsonView::Trusted(*text);
  const std::string kind = Member(json, "kind").String();
  if (!json.is_object() || (!kind.empty() && kind != "ExecCredential")) {
    return base::Failed("it did not print an ExecCredential as JSON or YAML");
  }
  if (!Member(json, "apiVersion").IsString(api_version)) {
    return base::Failed("its answer's apiVersion is not " + api_version);
  }
  const json::JsonView status = Member(json, "status");
  ExecCredential credential{.token = Member(status, "token").String(),
                            .certificate = Member(status, "clientCertificateData").String(),
                            .key = Member(status, "clientKeyData").String()};
  if (credential.token.empty() && credential.certificate.empty()) {
    return base::Failed("its answer has neither a token nor a certificate");
  }
  if (std::string expiry = Member(status, "expirationTimestamp").String(); !expiry.empty()) {
    std::ranges::replace(expiry, ',', '.');  // Go takes either before a fraction.
    const std::optional<Time> time = ParseTime(expiry);
    if (!time) return base::Failed("its expirationTimestamp is not an RFC 3339 time");
    credential.expiry = std::chrono::floor<std::chrono::seconds>(*time);
  }
  return credential;
}

}  // namespace

base::Result<ExecCredential> RunExecPlugin(const ExecConfig& exec, const RestConfig& config,
                                           const std::string& authorities,
                                           const std::stop_token& stop) {
  const bool interactive = exec.may_use_terminal && tcgetpgrp(STDIN_FILENO) == getpgrp();
  if (exec.needs_terminal && !interactive) {
    return base::Failed("its interactiveMode is Always, but standard input is not a terminal");
  }
  // Only the foreground group may read the terminal.
  os::SpawnOptions spawn{
      .program = exec.command, .arguments = exec.arguments, .own_process_group = !interactive};
  spawn.arguments.insert(spawn.arguments.begin(), exec.command);
  spawn.environment.insert(exec.environment.begin(), exec.environment.end());
  spawn.environment["KUBERNETES_EXEC_INFO"] = ExecInfo(exec, config, authorities, interactive);
  const os::UniqueFd nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  if (!interactive) spawn.descriptors[STDIN_FILENO] = nothing.get();

  const net::CallOptions limits{.timeout = exec.timeout, .cancel = stop};
  const auto output = Capture(std::move(spawn), exec.install_hint, net::Call(limits));
  if (!output) return base::Failed(output.error().message);
  return ParseCredential(*output, exec.api_version);
}

}  // namespace davit::kube
