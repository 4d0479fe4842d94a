#include <davit/abi.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <functional>
#include <iostream>

#include "host/base/result.h"
#include "host/base/text.h"
#include "host/base/version.h"
#include "host/cli/commands.h"
#include "host/observe/log.h"
#include "host/observe/log_output.h"
#include "host/plugin/loader/child_main.h"

namespace davit::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongInput = 2;

using Action = std::function<int()>;

std::string VersionLine() {
  return "davit " + std::string(base::Version()) + " (plugin ABI level " +
         std::to_string(DAVIT_NEWEST_ABI_LEVEL) + ")";
}

class CommandLine {
 public:
  CommandLine() {
    app_.require_subcommand(0, 1);
    app_.set_version_flag("--version", VersionLine());
    app_.footer(
        "Examples:\n  davit check --config davit.yaml\n  davit run --config davit.yaml\n"
        "  davit run --help\n\n"
        "Exit status: 0 done, 1 failure at run time, 2 wrong arguments, config or plugin file.");
    AddRun();
    AddConfigCommands();
    AddPluginCommands();
    AddGenerate();
    AddStatus();
    AddExplain();
    AddLeaseCommands();
    AddWait();
    Add("version", "Print the version and the plugin ABI level", "davit version", [] {
      std::cout << VersionLine() << '\n';
      return 0;
    });
  }

  int Execute(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : kWrongInput;
    }
    if (chosen_) return chosen_();
    std::cerr << app_.help();
    return kWrongInput;
  }

 private:
  CLI::App& Add(const char* name, const char* summary, const std::string& examples,
                const Action& action) {
    return *app_.add_subcommand(name, summary)
                ->footer("Examples:\n  " + examples)
                ->callback([this, action] { chosen_ = action; });
  }

  static void AddConfigOption(CLI::App& command, std::string& config) {
    command.add_option("-c,--config", config, "The host's config, in YAML or JSON")
        ->type_name("FILE")
        ->required();
  }

  static void AddClusterOptions(CLI::App& command, std::string& kubeconfig, std::string& context) {
    command
        .add_option("--kubeconfig", kubeconfig,
                    "Default: KUBECONFIG, then in-cluster, then ~/.kube/config")
        ->type_name("FILE");
    command.add_option("--context", context, "The kubeconfig's context; default: the current one");
  }

  static void AddEndpointOptions(CLI::App& command, Endpoint& endpoint) {
    command.add_option("--address", endpoint.address, "Default: " + endpoint.address)
        ->type_name("HOST:PORT");
    command
        .add_option("--token-file", endpoint.token_file,
                    "A bearer token, for a host with server.auth")
        ->type_name("FILE");
    command.add_option("--ca-file", endpoint.ca_file, "The CA of a host with server.tls")
        ->type_name("FILE");
  }

  void AddRun() {
    CLI::App& run = Add("run", "Run the configured plugins against a cluster",
                        "davit run --config davit.yaml\n"
                        "  davit run --config davit.yaml --context staging --dry-run",
                        [this] { return Run(run_); });
    AddConfigOption(run, run_.config);
    AddClusterOptions(run, run_.kubeconfig, run_.context);
    run.add_flag("--dry-run", run_.dry_run,
                 "Change nothing and take no Lease; log what would change");
  }

  void AddConfigCommands() {
    CLI::App& check = Add("check", "Validate a config and its plugins, with no cluster",
                          "davit check --config davit.yaml", [this] { return Check(check_); });
    AddConfigOption(check, check_.config);
    check.add_flag("--start", check_.start,
                   "Also start each plugin, to check the environment and the files that it needs");

    CLI::App& crds = Add("crds", "Print the CRDs that the enabled plugins carry",
                         "davit crds --config davit.yaml | kubectl apply --server-side -f -",
                         [this] { return Crds(config_); });
    AddConfigOption(crds, config_);

    CLI::App& rbac =
        Add("rbac", "Print the least roles and bindings that a config needs",
            "davit rbac --config davit.yaml --namespace davit --service-account davit "
            "| kubectl apply -f -\n"
            "  davit rbac --config davit.yaml --namespace davit -o helm-values >rbac-values.yaml",
            [this] { return Rbac(rbac_); });
    AddConfigOption(rbac, rbac_.config);
    rbac.add_option("-n,--namespace", rbac_.name_space, "Where the host runs")->required();
    rbac.add_option("--service-account", rbac_.service_account,
                    "What it runs as; not needed for helm-values");
    rbac.add_option("-o,--output", rbac_.output, "Default: yaml")
        ->check(CLI::IsMember({"yaml", "helm-values"}));
  }

  void AddPluginCommands() {
    CLI::App& inspect = Add("inspect", "Show a plugin's manifest and settings",
                            "davit inspect lease-labeler\n  davit inspect ./build/mine.so -o json",
                            [this] { return Inspect(inspect_); });
    inspect.add_option("plugin", inspect_.plugin, "An installed plugin's name, or a path")
        ->required();
    inspect.add_option("-o,--output", inspect_.output, "Default: text")
        ->check(CLI::IsMember({"text", "json"}));

    CLI::App& create = Add("new", "Write a working plugin project into ./NAME",
                           "davit new key-counter\n  davit new key-counter --lang rust",
                           [this] { return New(new_); });
    create.add_option("name", new_.name, "Lower-case letters, digits and dashes")->required();
    create.add_option("--lang", new_.language, "Default: cpp")
        ->check(CLI::IsMember({"cpp", "c", "rust"}));
    create.add_flag("--crd", new_.crd,
                    "With a CRD of its own, and types that are generated from it");
  }

  void AddGenerate() {
    CLI::App& generate =
        Add("generate", "Write types for custom and built-in kinds, with no cluster",
            "davit generate --lang cpp --crd crd.yaml --kind v1/ConfigMap -o api.h\n"
            "  davit generate --lang rust --kind 'v1/Pod:spec.nodeName,status.phase' -o src/api.rs",
            [this] { return Generate(generate_); });
    generate.add_option("--lang", generate_.language)
        ->required()
        ->check(CLI::IsMember({"cpp", "rust"}));
    generate.add_option("--crd", generate_.crds, "A file with CRDs; repeat it for more")
        ->type_name("FILE")
        ->allow_extra_args(false);
    generate
        .add_option("--kind", generate_.kinds,
                    "A kind, with only those fields if any are given; repeat it for more")
        ->type_name("[NAME=]GROUP/VERSION/KIND[:PATH,...]")
        ->allow_extra_args(false);
    generate.add_option("--namespace", generate_.name_space, "For C++; default: api");
    generate
        .add_option("-o,--output", generate_.output, "The file to write, or - for standard output")
        ->type_name("FILE")
        ->required();
  }

  void AddStatus() {
    CLI::App& status = Add("status", "Show a running host's leader, plugins, queues and caches",
                           "davit status\n  davit status --address 127.0.0.1:9090 -o json",
                           [this] { return Status(status_); });
    AddEndpointOptions(status, status_.endpoint);
    status.add_option("-o,--output", status_.output, "Default: table")
        ->check(CLI::IsMember({"table", "json"}));
  }

  void AddExplain() {
    CLI::App& explain =
        Add("explain", "Show where a key is, and what woke and came of its last reconciles",
            "davit explain lease-labeler node-a\n  davit explain vip-release shop/web-0 -o json",
            [this] { return Explain(explain_); });
    explain.add_option("plugin", explain_.plugin, "Its name in the config")->required();
    explain.add_option("key", explain_.key, "Usually NAMESPACE/NAME, or NAME")->required();
    AddEndpointOptions(explain, explain_.endpoint);
    explain.add_option("-o,--output", explain_.output, "Default: text")
        ->check(CLI::IsMember({"text", "json"}));
  }

  CLI::App& AddLeaseCommand(const char* name, const char* summary, const std::string& examples,
                            int (*command)(const LeaseArguments&)) {
    CLI::App& app = Add(name, summary, examples, [this, command] { return command(lease_); });
    app.add_option("plugin", lease_.plugin, "Its name in the config")->required();
    AddClusterOptions(app, lease_.kubeconfig, lease_.context);
    app.add_option("-n,--namespace", lease_.name_space,
                   "Of the host's Lease; default: the context's");
    app.add_option("--lease", lease_.lease,
                   "Its name, which in the chart is the release's; default: davit");
    return app;
  }

  void AddLeaseCommands() {
    AddLeaseCommand("pause", "Stop a plugin's reconciles and writes on every replica",
                    "davit pause vip-release -n davit-system", Pause);
    AddLeaseCommand("resume", "Let a paused plugin work again",
                    "davit resume vip-release -n davit-system", Resume);
    AddLeaseCommand("reconcile", "Queue one of a plugin's keys, or all of them",
                    "davit reconcile vip-release shop/web-0 -n davit-system", Reconcile)
        .add_option("key", lease_.key, "Default: all");
    CLI::App& level =
        AddLeaseCommand("log-level", "Set a plugin's log level on every replica",
                        "davit log-level vip-release debug --for 10m -n davit-system", SetLogLevel);
    level.add_option("level", lease_.level, "With default, the config's applies again")
        ->required()
        ->check(CLI::IsMember({"debug", "info", "warn", "error", "default"}));
    level.add_option("--for", lease_.duration, "Default: until it is set again")
        ->type_name("DURATION");
  }

  void AddWait() {
    CLI::App& wait = Add("wait", "Wait until running hosts have a config, with every plugin ready",
                         "davit wait --config davit.yaml\n"
                         "  davit wait --config davit.yaml --address davit:8080 --replicas 2",
                         [this] { return Wait(wait_); });
    AddConfigOption(wait, wait_.config);
    AddEndpointOptions(wait, wait_.endpoint);
    wait.add_option("--replicas", wait_.replicas,
                    "How many must answer, if the address is a Service; default: 1")
        ->check(CLI::PositiveNumber);
    wait.add_option("--timeout", wait_.timeout, "Default: " + wait_.timeout)->type_name("DURATION");
  }

  CLI::App app_{"A Kubernetes controller manager that loads its reconcilers as plugins.", "davit"};
  Action chosen_;
  std::string config_;
  CheckArguments check_;
  RunArguments run_;
  RbacArguments rbac_;
  InspectArguments inspect_;
  NewArguments new_;
  GenerateArguments generate_;
  StatusArguments status_;
  ExplainArguments explain_;
  LeaseArguments lease_;
  WaitArguments wait_;
};

}  // namespace

int ReportFailure(const std::exception& error) {
  if (observe::CurrentLogFormat() == observe::LogFormat::kJson) {
    observe::Logger().Error(error.what());
  } else {
    observe::QueueLogLine("davit: " + base::Printable(error.what()) + "\n");
  }
  const auto* const status = dynamic_cast<const base::StatusError*>(&error);
  return status != nullptr && status->kind() == base::ErrorKind::kInvalid ? kWrongInput : kFailure;
}

}  // namespace davit::cli

int main(int argc, char** argv) {
  try {
    if (argc == 4 && std::string_view(argv[1]) == davit::plugin::kChildCommand) {
      davit::plugin::ChildMain(argv[2], std::string_view(argv[3]) == "json");
    }
    return davit::cli::CommandLine().Execute(argc, argv);
  } catch (const std::exception& error) {
    return davit::cli::ReportFailure(error);
  }
}
