// One function for each command. Each returns the exit status, and may throw base::StatusError
// (status 2) or any other exception (status 1). Only main.cc includes CLI11, which is slow to
// compile.
#pragma once

#include <exception>
#include <string>
#include <vector>

namespace davit::cli {

// Prints the error and returns the exit status for it.
int ReportFailure(const std::exception& error);

struct RunArguments {
  std::string config;
  std::string kubeconfig;
  std::string context;
  bool dry_run = false;
};
int Run(const RunArguments& arguments);

struct CheckArguments {
  std::string config;
  bool start = false;
};
int Check(const CheckArguments& arguments);

int Crds(const std::string& config);

struct InspectArguments {
  std::string plugin;  // A name or a path.
  std::string output = "text";
};
int Inspect(const InspectArguments& arguments);

struct RbacArguments {
  std::string config;
  std::string name_space;
  std::string service_account;
  std::string output = "yaml";
};
int Rbac(const RbacArguments& arguments);

struct NewArguments {
  std::string name;
  std::string language = "cpp";
  bool crd = false;
};
int New(const NewArguments& arguments);

struct GenerateArguments {
  std::string language;
  std::vector<std::string> crds;
  std::vector<std::string> kinds;
  std::string name_space = "api";
  std::string output;
};
int Generate(const GenerateArguments& arguments);

// How to reach a running host's endpoints.
struct Endpoint {
  std::string address = "127.0.0.1:8080";
  std::string token_file;
  std::string ca_file;
};

struct StatusArguments {
  Endpoint endpoint;
  std::string output = "table";
};
int Status(const StatusArguments& arguments);

struct ExplainArguments {
  std::string plugin;
  std::string key;
  Endpoint endpoint;
  std::string output = "text";
};
int Explain(const ExplainArguments& arguments);

// For the commands that go through the host's Lease.
struct LeaseArguments {
  std::string plugin;
  std::string kubeconfig;
  std::string context;
  std::string name_space;
  std::string lease = "davit";
  std::string key;    // For Reconcile.
  std::string level;  // For SetLogLevel, like `duration`.
  std::string duration;
};
int Pause(const LeaseArguments& arguments);
int Resume(const LeaseArguments& arguments);
int Reconcile(const LeaseArguments& arguments);
int SetLogLevel(const LeaseArguments& arguments);

struct WaitArguments {
  std::string config;
  Endpoint endpoint;
  size_t replicas = 1;
  std::string timeout = "3m";
};
int Wait(const WaitArguments& arguments);

}  // namespace davit::cli
