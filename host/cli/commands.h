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

struct StatusArguments {
  std::string address = "127.0.0.1:8080";
  std::string output = "table";
};
int Status(const StatusArguments& arguments);

struct WaitArguments {
  std::string config;
  std::string address = StatusArguments().address;
  size_t replicas = 1;
  std::string timeout = "3m";
};
int Wait(const WaitArguments& arguments);

}  // namespace davit::cli
