#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "davit/json.h"
#include "davit/testing/http.h"
#include "davit/testing/process.h"
#include "davit/testing/scratch.h"

namespace davit::testing {

struct HostOptions {
  // The host's config: an object, which gets a free port unless it has server.address; or a string,
  // which is the file's text.
  Json config;
  std::string kubeconfig;              // Empty: no --kubeconfig.
  std::vector<std::string> arguments;  // More for `davit run`.
  Environment environment;             // DAVIT_CACHE_MUTATION_DETECTOR is true unless set here.
  std::string directory;               // To run in. Empty: the test's.
  std::string program;                 // Empty: DavitProgram().
  bool serve_webhooks = false;  // Gives the config a webhooks.address and url, on a free port.
};

// {"plugins": [...]}, from the entries of that list.
Json ConfigWith(const std::vector<Json>& plugins);

using Labels = std::map<std::string, std::string>;

struct Sample {
  std::string name;
  Labels labels;
  double value = 0;
};

namespace internal {

// What must exist before the process starts.
struct HostFiles {
  explicit HostFiles(const HostOptions& options);
  void Write(const Json& config) const;

  TempDir folder;
  ReservedPort port;
  bool uses_port;
  std::optional<ReservedPort> webhook_port;
};

}  // namespace internal

// A running `davit run`. The constructor does not wait for it to be ready. Thread-safe.
class HostProcess : private internal::HostFiles, public Process {
 public:
  explicit HostProcess(const HostOptions& options);

  std::string config_file() const { return folder / "config.yaml"; }
  // Renames a new config over the old one. The host notices by itself, or at once on SIGHUP.
  void WriteConfig(const Json& config) const { Write(config); }

  // HOST:PORT of its endpoints. If the config chose it, this waits for the log to name it.
  std::string address() const;
  HttpReply Get(const std::string& path) const;

  // These throw Unavailable while the host does not answer, which suits Eventually.
  Json Status() const;
  // The plugin's entry in /status, or null.
  Json PluginStatus(const std::string& plugin) const;
  std::vector<Sample> Metrics() const;
  // The sum of the series that have all of `labels`; nothing, or 0, if there is none.
  std::optional<double> FindMetric(const std::string& name, const Labels& labels = {}) const;
  double Metric(const std::string& name, const Labels& labels = {}) const {
    return FindMetric(name, labels).value_or(0);
  }

  // Each is false after the time-out, or as soon as the host has ended.
  [[nodiscard]] bool WaitUntilReady(Duration timeout = kPatience);
  [[nodiscard]] bool WaitUntilLeading(Duration timeout = kPatience);
  [[nodiscard]] bool WaitForState(const std::string& plugin, const std::string& state,
                                  Duration timeout = kPatience);
  // Until the API server calls each webhook of its plugins. A conversion needs its CRD installed.
  [[nodiscard]] bool WaitForWebhooks(Duration timeout = kPatience);

 private:
  bool WaitWhileRunning(const std::function<bool()>& condition, Duration timeout);
};

}  // namespace davit::testing
